// Bulk IN to a sink. Frames are not copied, so a URB is held until flush(), and those that complete
// together can be coalesced together.
#pragma once

#include <vector>

#include "datapath/counters.hpp"
#include "datapath/frame_sink.hpp"
#include "datapath/options.hpp"
#include "usbeth/chip.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::datapath {

// Throws Fault when a URB cannot be submitted.
class Receiver {
 public:
  Receiver(Transport& transport, Chip& chip, FrameSink& sink, const Options& options,
           Counters& counters);

  void start();
  // URBs that complete from now on are not submitted again.
  void stop() { running_ = false; }
  void completed(Transfer& transfer);
  void flush();
  // So many transfers in a row were malformed that the chip will not recover by itself.
  bool out_of_step() const { return malformed_run_ >= 64; }

 private:
  Bytes stage(const Transfer& transfer);
  void split(const Transfer& transfer);
  void submit_idle();

  Transport& transport_;
  Chip& chip_;
  FrameSink& sink_;
  RxCounters& counters_;
  Probes& probes_;
  // Half the URBs stay with the controller while the others are worked on.
  std::size_t batch_limit_;
  std::size_t batched_ = 0;
  bool running_ = false;
  unsigned malformed_run_ = 0;
  std::vector<Transfer*> idle_;
  std::vector<std::uint8_t> staging_;
  std::vector<RxFrame> frames_;
};

}  // namespace usbeth::datapath
