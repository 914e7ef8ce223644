// Packets on their way from the port to the transmitter: the send queue, and how much is let in.
//
// The port is normally emptied, so that packets wait where they are queued fairly. A port that has
// backpressure is left unread while the queue would otherwise have to drop.
#pragma once

#include <cstddef>
#include <optional>
#include <random>

#include "engine/counters.hpp"
#include "engine/tx_window.hpp"
#include "net/send_queue.hpp"
#include "usbeth/port.hpp"

namespace usbeth::engine {

class Outbox final : private SendBuffer {
 public:
  explicit Outbox(Counters& counters) : counters_(counters) {}

  net::SendQueue& queue() { return queue_; }
  const net::SendQueue& queue() const { return queue_; }

  // Unless `sending`, it empties the port regardless, or that would wake the loop without end.
  void read(Port& port, TimePoint now, bool sending = true);
  // The last read() stopped only for the rest of the pass to have its turn.
  bool read_budget_spent() const { return budget_ == 0; }

  // Sets the limits of is_congested() by what the adapter takes.
  void set_rate(const TxWindow& window);
  // Senders keep offering more than the link carries, and drops do not slow them enough. Ask after
  // each pass.
  bool is_congested(TimePoint now);
  // Nothing else slows those senders, so backpressure is to begin well before the queue is full.
  void set_early_backpressure(bool on) { early_backpressure_ = on; }

 private:
  MutableBytes room() override;
  void add(std::size_t length) override;

  Counters& counters_;
  net::SendQueue queue_{std::random_device()()};
  std::size_t datagram_limit_ = SIZE_MAX;
  std::size_t limit_ = SIZE_MAX;
  bool early_backpressure_ = false;
  TimePoint held_until_;
  std::optional<TimePoint> over_limit_since_;
  // Reading more than can be sent would starve the rest of a pass.
  static constexpr std::size_t least_budget = 256 << 10;
  std::size_t full_budget_ = least_budget;
  // Of the current read().
  TimePoint now_;
  bool may_hold_ = false;
  std::size_t budget_ = 1;
};

}  // namespace usbeth::engine
