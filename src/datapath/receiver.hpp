// Bulk IN to a sink. Frames are views into a URB or its staged copy, so a URB is held until they
// are delivered, and those that complete together can be coalesced together.
//
// Under load a second thread delivers them. Only one thread uses the sink at a time, and URBs keep
// their order whichever has it.
#pragma once

#include <memory>
#include <vector>

#include "datapath/counters.hpp"
#include "datapath/delivery_thread.hpp"
#include "datapath/frame_sink.hpp"
#include "datapath/neighbour.hpp"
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
  void stop();
  void completed(Transfer& transfer);
  // Delivers the completed URBs or hands them over, and submits those that are free again.
  void flush();

  // Whether to hand URBs to the second thread, if there is one.
  void share_work(bool share) { sharing_ = share && running_ && thread_; }
  // What this thread and the second one have used so far. There must be a second.
  Duration cpu_time() { return thread_->cpu_time_with_caller(); }
  // The second thread has some, so flush() must be called again soon.
  bool delivering() const { return handed_over_ != 0; }
  // Waits for it. Until the next flush(), the sink and its counters are then the caller's.
  void settle();

  // Learnt only if the chip's registers cannot prove a receive hang.
  const Neighbour& neighbour() const { return neighbour_; }

  // So many transfers in a row were malformed that the chip will not recover by itself.
  bool out_of_step() const { return running_ && malformed_run_ >= 64; }

 private:
  struct Slot {
    Transfer* transfer = nullptr;
    std::vector<std::uint8_t> staging;
    std::vector<RxFrame> frames;
  };

  void split(Slot& slot);
  void hand_over(std::size_t count);
  void deliver(std::size_t count);
  void release(std::size_t count);
  void submit_idle();

  Transport& transport_;
  Chip& chip_;
  FrameSink& sink_;
  RxCounters& counters_;
  Probes& probes_;
  // Half the URBs stay with the controller while the others are worked on.
  std::size_t batch_limit_;
  bool learns_neighbour_;
  Neighbour neighbour_;
  bool running_ = false;
  unsigned malformed_run_ = 0;
  std::vector<Transfer*> idle_;
  // A ring of completed URBs. From the oldest on come those handed over, and then the waiting ones.
  std::vector<Slot> slots_;
  std::size_t oldest_ = 0;
  std::size_t handed_over_ = 0;
  std::size_t waiting_ = 0;
  std::size_t next_to_deliver_ = 0;  // belongs to the thread that has the sink
  bool sharing_ = false;
  std::unique_ptr<DeliveryThread> thread_;
};

}  // namespace usbeth::datapath
