// Undoes a takeover that has cut the machine off, or does without an offload that would.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "service/offload_probe.hpp"
#include "takeover/takeover.hpp"

namespace usbeth::service {

// If the adapter carried a default route or SSH, the loop throws Error unless a gateway or an SSH
// peer answers a neighbour probe within 30 s. Where none can be asked, any received frame will do.
// Each offload is then tried on the host that answered.
class LockoutGuard {
 public:
  // `takeover` may be null, and so may `switches` if there is no TAP.
  LockoutGuard(EventLoop& loop, const takeover::Takeover* takeover, engine::Runner& runner,
               OffloadSwitches* switches = nullptr);
  // Only outside Runner::run().
  ~LockoutGuard() { stop_listening(); }

 private:
  void hear(Bytes frame);
  void stop_listening();
  bool knows_path();
  void await_answer();
  void try_offloads();
  bool is_in_use(Offload offload, const engine::Options& options) const;
  void conclude(Offload offload, OffloadProbe::Verdict verdict);

  EventLoop& loop_;
  engine::Runner& runner_;
  OffloadSwitches* switches_;
  TimePoint started_ = loop_.now();
  std::optional<netlink::NeighbourProbe> neighbours_;
  std::deque<Offload> untried_{Offload::aggregation, Offload::checksums, Offload::segmentation};
  Strings unanswered_;
  bool answered_ = false;
  unsigned polls_without_path_ = 0;

  std::mutex mutex_;  // for these two, as frames are heard on the engine's thread
  std::optional<Path> path_;
  std::optional<OffloadProbe> probe_;

  std::unique_ptr<EventLoop::Timer> answer_timer_ = loop_.timer([this] { await_answer(); });
  std::unique_ptr<EventLoop::Timer> offload_timer_ = loop_.timer([this] { try_offloads(); });
};

}  // namespace usbeth::service
