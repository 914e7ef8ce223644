// Reads packets from a TAP's non-blocking descriptor, straight into the send queue's memory.
#pragma once

#include "datapath/counters.hpp"
#include "net/send_queue.hpp"
#include "usbeth/event_loop.hpp"

namespace usbeth::datapath {

class TapReader {
 public:
  TapReader(int fd, Counters& counters) : fd_(fd), counters_(counters) {}

  // Reads what waits, up to a budget that keeps a flood from starving reception.
  void read(net::SendQueue& queue, TimePoint now);
  // The interface was deleted, so the descriptor is unusable.
  bool gone() const { return gone_; }

 private:
  int fd_;
  Counters& counters_;
  bool gone_ = false;
};

}  // namespace usbeth::datapath
