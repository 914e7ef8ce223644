// Decides how much to batch, as a network card's adaptive interrupt moderation does.
//
// Waking for each URB costs more than the frames in it do, but whatever waits for an answer pays
// for every delay. So batches grow only where that cannot cost any rate:
//
// - The thread sleeps between passes only while a stream fills the wire, and no request or answer
//   has been sent lately.
// - The chip gathers frames for longer for a stream, or while a thread is short of CPU.
// - Another thread takes a share only once a core is full, as waking it costs time too.
#pragma once

#include <cstdint>

#include "engine/counters.hpp"
#include "usbeth/event_loop.hpp"

namespace usbeth::engine {

// Running totals at one moment.
struct LoadSample {
  TimePoint time;
  Duration engine_cpu{};
  Duration receive_cpu{};
  Duration port_cpu{};
  RxCounters rx;
  TxCounters tx;
  std::uint64_t port_packets = 0;
  std::uint64_t messages = 0;  // see net::SendQueue
};

class Moderation {
 public:
  // `one_spare_core`: the board has two cores, so programs share the engine's, and threads join in
  // at half the load.
  Moderation(unsigned link_mbit, bool one_spare_core, const LoadSample& now)
      : link_mbit_(link_mbit), full_percent_(one_spare_core ? 45 : 92), start_(now) {}

  bool is_due(TimePoint now) const;
  // Judges the time since the last call. `last_message`: see net::SendQueue.
  void update(const LoadSample& now, TimePoint last_message);

  RxTimer rx_timer() const { return rx_timer_; }
  bool wants_receive_thread() const { return start_.time < receive_thread_until_; }
  // The port's own, such as a TAP's NAPI thread.
  bool wants_port_thread() const { return start_.time < port_thread_until_; }
  // A core was full, and the load has not halved since.
  bool is_short_of_cpu() const { return start_.time < short_of_cpu_until_; }
  bool may_sleep(TimePoint now, TimePoint last_message) const;
  // How long to sleep after a pass that took so long.
  Duration sleep_after(Duration work, Duration least) const;

 private:
  struct Load;
  void choose_threads(const Load& load);
  void choose_timer(const Load& load);

  unsigned link_mbit_;
  int full_percent_;
  LoadSample start_;
  RxTimer rx_timer_ = RxTimer::shortest;
  RxTimer timer_for_cpu_ = RxTimer::shortest;
  // When to try the longest timer on requests again.
  TimePoint next_trial_;
  Duration trial_pause_{};
  bool wire_is_full_ = false;
  bool wire_is_the_limit_ = false;
  bool engine_has_slack_ = false;
  TimePoint receive_thread_until_;
  TimePoint port_thread_until_;
  TimePoint short_of_cpu_until_;
};

}  // namespace usbeth::engine
