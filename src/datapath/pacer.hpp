// Tells bulk traffic (a stream) from requests and answers, so that only a stream is batched.
//
// Waking for each URB costs more than the frames in it do. So while a stream flows, the thread
// sleeps between passes, and the chip's receive timer is longer. The sleep comes after the work,
// never before it, so a frame that arrives on a quiet link is handled at once.
#pragma once

#include <cstdint>

#include "datapath/counters.hpp"
#include "usbeth/event_loop.hpp"

namespace usbeth::datapath {

class Pacer {
 public:
  // After each pass.
  void observe(const Counters& counters, TimePoint now);

  bool streaming() const { return streaming_; }
  bool wants_gathering() const { return gathering_; }

  // How long to sleep after a pass that took so long. `shared`: a second thread is at work too.
  static Duration rest_after(Duration work, Duration least, bool shared);

 private:
  struct Totals {
    std::uint64_t rx_frames = 0, rx_urbs = 0, tx_frames = 0, tx_urbs = 0;
  };

  TimePoint window_start_;
  Totals at_start_;
  bool streaming_ = false;
  bool gathering_ = false;
};

}  // namespace usbeth::datapath
