// Brings a failed adapter back, and keeps the history. A remedy that fails calls for the next
// stronger one. So does a fault that returns soon, or before anything has moved in its direction,
// however long that takes on a quiet link. The pauses grow while nothing helps.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/counters.hpp"
#include "engine/fault.hpp"
#include "usbeth/log.hpp"

namespace usbeth::engine {

struct Incident {
  TimePoint began;
  std::string cause;
  Remedy remedy = Remedy::clear_halt;  // the last one tried
  std::optional<Duration> took;        // empty while it goes on
};

class Recovery {
 public:
  // `apply` throws Fault if the remedy fails. `resume` is called once one has worked. Both run from
  // a timer, because a remedy may destroy the transport that reported the fault.
  Recovery(EventLoop& loop, Counters& counters, std::function<void(Remedy)> apply,
           std::function<void()> resume);

  // Starts with `least`, or a stronger remedy if the fault calls for one.
  void begin(const Fault& fault, Remedy least);

  // The latest, oldest first.
  const std::deque<Incident>& incidents() const { return incidents_; }

 private:
  void try_again(const Fault& fault, Remedy least);
  void try_remedy();
  bool has_returned(const Fault& fault, Remedy least) const;
  void log_retry(Remedy tried, const Fault& fault);
  std::optional<std::uint64_t> good_urbs(Activity activity) const;
  std::uint64_t urbs() const { return counters_.rx.urbs + counters_.tx.urbs; }

  EventLoop& loop_;
  Counters& counters_;
  std::function<void(Remedy)> apply_;
  std::function<void()> resume_;
  Remedy remedy_ = Remedy::clear_halt;  // the next to try
  Duration pause_{};
  std::optional<TimePoint> last_success_;
  std::uint64_t urbs_at_remedy_ = 0;
  Activity failed_activity_ = Activity::other;
  std::optional<std::uint64_t> good_urbs_at_remedy_;  // of that activity
  std::deque<Incident> incidents_;
  log::RateLimit log_;
  std::unique_ptr<EventLoop::Timer> timer_ = loop_.timer([this] { try_remedy(); });
};

}  // namespace usbeth::engine
