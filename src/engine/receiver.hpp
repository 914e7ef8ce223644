// Bulk IN to a port. Frames are views into a URB or its staged copy, so a URB is held until they
// are written, and those that complete together can be coalesced together.
//
// Under load the receive thread writes them. Only one thread writes to the port at a time, and URBs
// keep their order whichever it is.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "engine/adapter.hpp"
#include "engine/counters.hpp"
#include "engine/receive_thread.hpp"

namespace usbeth::engine {

class Receiver {
 public:
  // `thread` may be null. It must call deliver(), and serve no other receiver meanwhile.
  Receiver(Adapter& adapter, Port& port, ReceiveThread* thread, const Options& options,
           Counters& counters);
  // wait_for_thread() must come first.
  ~Receiver();

  // Adds a URB that has completed well to the batch.
  void add(Transfer& transfer) { slot(handed_over_ + batch_++).transfer = &transfer; }
  std::size_t batch_size() const { return batch_; }
  // Half the URBs stay with the controller while the others are worked on.
  bool batch_is_full() const { return batch_ == batch_limit_; }

  // Finds the frames in the batch's URB of that number.
  std::span<const RxFrame> split(std::size_t number);
  // Writes the frames of the batch to the port, or has the receive thread do that. Ends the batch.
  void write(bool by_thread, bool may_thin_acks);
  // Submits every URB that is idle, or that the thread is done with. Throws Fault.
  void submit();

  // The thread has some URBs, so submit() must be called again soon.
  bool thread_has_urbs() const { return handed_over_ != 0; }
  // Until the next write(), the port and its counters are then the caller's.
  void wait_for_thread();
  // Writes the next URBs, at most so many, and returns how many. For the thread that has the port.
  std::size_t deliver(std::size_t most);

  // PortCounters::packets, but safe to ask at any time.
  std::uint64_t port_packets() const { return port_packets_; }
  // So many transfers in a row were malformed that the chip will not recover by itself.
  bool out_of_step() const { return malformed_run_ >= 64; }

 private:
  struct Slot {
    Transfer* transfer = nullptr;
    std::unique_ptr<std::uint8_t[]> staging;
    std::vector<RxFrame> frames;
    bool may_thin_acks = false;
  };

  Slot& slot(std::size_t after_oldest) { return slots_[(oldest_ + after_oldest) % slots_.size()]; }
  void hand_over(std::size_t count);
  void reclaim_written_urbs();
  void release(std::size_t count);

  Adapter& adapter_;
  IdleUrbs& idle_;
  Port& port_;
  ReceiveThread* thread_;
  RxCounters& counters_;
  Probes& probes_;
  std::size_t batch_limit_;
  unsigned malformed_run_ = 0;
  // A ring of completed URBs. From the oldest on come those handed over, and then the batch.
  std::vector<Slot> slots_;
  std::size_t oldest_ = 0;
  std::size_t handed_over_ = 0;
  std::size_t batch_ = 0;
  std::size_t next_to_deliver_ = 0;  // belongs to the thread that has the port
  std::atomic<std::uint64_t> port_packets_ = port_.counters().packets;
};

}  // namespace usbeth::engine
