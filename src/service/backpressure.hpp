// Slows the senders on a congested TAP, as a network card's full ring would.
//
// A TAP frees a socket the moment it takes a packet, so a sender waits only for packets that are in
// a qdisc. IFF_BACKPRESSURE fills the qdisc, but only behind a full ring, which is a FIFO of 1000
// packets of up to 64 KiB. So while the engine's queue is congested, a shaper stands in for the
// TAP's default qdisc, at the rate that the adapter really takes. Where that cannot be, as under a
// user's own qdisc, the engine falls back on IFF_BACKPRESSURE.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "engine/runner.hpp"
#include "netlink/shaper.hpp"
#include "netlink/tap.hpp"

namespace usbeth::service {

// The shaper's next rate, in bytes a second. It keeps a few milliseconds in the engine's queue.
double next_shaper_rate(double rate, double link_rate, double carried_rate, double queued_bytes);

class Backpressure {
 public:
  Backpressure(EventLoop& loop, netlink::Tap& tap, engine::Runner& runner);

  // For Events::congested.
  void begin();

 private:
  struct Shaping {
    double rate = 0;
    TimePoint time;
    engine::TxCounters sent;
    std::uint32_t waits = 0;
    TimePoint last_wait;
  };

  bool add_shaper(double rate);
  void tick();
  bool adjust(Shaping& shaping);

  netlink::Tap& tap_;
  engine::Runner& runner_;
  int index_ = 0;
  std::optional<Shaping> shaping_;
  std::unique_ptr<EventLoop::Timer> timer_;
};

}  // namespace usbeth::service
