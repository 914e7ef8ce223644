#include "engine/outbox.hpp"

#include <algorithm>

namespace usbeth::engine {

using namespace std::chrono_literals;

void Outbox::read(Port& port, TimePoint now, bool sending) {
  const Probe probe(counters_.probes, Phase::tap_read);
  now_ = now;
  may_hold_ = sending && port.has_backpressure();
  budget_ = full_budget_;
  port.read(*this);
  queue_.set_spares_datagrams(now < held_until_);
}

// Policy. CoDel keeps a few TCP flows near its target of 20 ms. From
// about 600 Mbit/s on, holding TCP back would treble its CPU time, so there it is left to CoDel.
void Outbox::set_rate(const TxWindow& window) {
  full_budget_ = std::max(window.bytes(), least_budget);
  datagram_limit_ = std::max<std::size_t>(window.bytes_in(10ms), 128 << 10);
  limit_ = std::max<std::size_t>(window.bytes_in(60ms), 256 << 10);
  if (limit_ > 4'500'000) limit_ = SIZE_MAX;
}

// A burst is no congestion, unless it is about to fill the queue.
bool Outbox::is_congested(TimePoint now) {
  if (queue_.datagram_bytes() <= datagram_limit_ && queue_.bytes() <= limit_) {
    over_limit_since_.reset();
    return false;
  }
  if (!over_limit_since_) over_limit_since_ = now;
  return now - *over_limit_since_ >= 100ms || queue_.bytes() > 3 << 20;
}

MutableBytes Outbox::room() {
  // Not for TCP: it slows down for a drop, and would fill the port's FIFO in front of every voice
  // packet.
  if (may_hold_ && queue_.datagram_bytes() > datagram_limit_ &&
      (early_backpressure_ || queue_.is_full())) {
    held_until_ = now_ + net::Codel::interval;
    return {};
  }
  return budget_ == 0 ? MutableBytes() : queue_.inbox();
}

void Outbox::add(std::size_t length) {
  queue_.admit(queue_.inbox().first(length), now_);
  ++counters_.tx.packets;
  constexpr std::size_t least_cost = 2048;
  budget_ -= std::min(budget_, std::max(length, least_cost));
}

}  // namespace usbeth::engine
