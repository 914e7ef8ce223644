// How many bytes may be in flight. They have left the fair queue, so there should be just enough to
// keep the adapter busy. The link's speed sets the maximum, but PAUSE frames, USB 2 or a slow bus
// may let far less through, so the window follows the rate at which URBs complete.
#pragma once

#include <cstddef>

#include "usbeth/event_loop.hpp"

namespace usbeth::datapath {

class TxWindow {
 public:
  void reset(unsigned link_mbit);
  std::size_t bytes() const { return bytes_; }

  void completed(std::size_t length) { completed_ += length; }
  // Before each chance to send. `idle`: nothing is in flight. `backlog`: more than a URB waits.
  void observe(bool idle, bool backlog, TimePoint now);

 private:
  std::size_t least_ = 0;
  std::size_t most_ = 0;
  std::size_t bytes_ = 0;
  std::size_t completed_ = 0;
  TimePoint busy_since_;
};

}  // namespace usbeth::datapath
