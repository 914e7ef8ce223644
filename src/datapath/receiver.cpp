#include "datapath/receiver.hpp"

#include <algorithm>
#include <utility>

#include "datapath/copy.hpp"
#include "datapath/fault.hpp"

namespace usbeth::datapath {

Receiver::Receiver(Transport& transport, Chip& chip, FrameSink& sink, const Options& options,
                   Counters& counters)
    : transport_(transport),
      chip_(chip),
      sink_(sink),
      counters_(counters.rx),
      probes_(counters.probes),
      batch_limit_(std::max<std::size_t>(options.rx_urbs / 2, 1)),
      learns_neighbour_(options.asks_neighbour && chip.traits().held_frames_are_a_guess),
      slots_(options.rx_urbs) {
  const ChipTraits& traits = chip.traits();
  for (Slot& slot : slots_) {
    idle_.push_back(&transport.allocate(traits.rx_endpoint, TransferType::bulk, traits.rx_urb_size,
                                        memory_for(options.buffers)));
    if (options.buffers == BufferMode::staged) slot.staging.resize(traits.rx_urb_size);
    slot.frames.reserve(traits.rx_urb_size / net::ethernet_header);
  }
  if (options.delivery_thread) {
    thread_ = std::make_unique<DeliveryThread>([this](std::size_t count) { deliver(count); },
                                               batch_limit_);
  }
}

void Receiver::start() {
  running_ = true;
  malformed_run_ = 0;
  submit_idle();
}

void Receiver::stop() {
  running_ = sharing_ = false;
  settle();
}

void Receiver::completed(Transfer& transfer) {
  if (transfer.status != UsbStatus::ok) {
    idle_.push_back(&transfer);
    return;
  }
  Slot& slot = slots_[(oldest_ + handed_over_ + waiting_) % slots_.size()];
  slot.transfer = &transfer;
  split(slot);
  if (++waiting_ == batch_limit_) flush();
}

void Receiver::split(Slot& slot) {
  const Probe probe(probes_, Phase::rx_split);
  Bytes received = slot.transfer->buffer.first(slot.transfer->actual);
  if (!slot.staging.empty()) {
    copy_wide(slot.staging.data(), received);
    received = Bytes(slot.staging).first(received.size());
  }
  slot.frames.clear();
  const RxFaults faults = chip_.split(received, slot.frames);
  ++counters_.urbs;
  counters_.bad_frame += faults.bad_frames;
  if (faults.malformed) ++counters_.malformed_urbs;
  malformed_run_ = faults.malformed ? malformed_run_ + 1 : 0;
  counters_.frames += slot.frames.size();
  for (const RxFrame& frame : slot.frames) counters_.bytes += frame.bytes.size();
  if (learns_neighbour_) neighbour_.learn(slot.frames);
}

void Receiver::flush() {
  const std::size_t count = std::exchange(waiting_, 0);
  if (delivering() && !sharing_) hand_over(0);  // to learn whether it has finished
  if (delivering() || (sharing_ && count != 0)) {
    hand_over(count);
  } else if (count != 0) {
    release(count);  // first, as the sink may throw
    deliver(count);
  }
  // Starting over keeps to the few slots that are in the cache.
  if (!delivering()) oldest_ = next_to_deliver_ = 0;
  submit_idle();
}

void Receiver::hand_over(std::size_t count) {
  const std::size_t before = handed_over_ + count;
  handed_over_ = thread_->add(count);
  release(before - handed_over_);
}

void Receiver::settle() {
  if (!delivering()) return;
  thread_->wait();
  release(std::exchange(handed_over_, 0));
}

void Receiver::deliver(std::size_t count) {
  for (; count != 0; --count) {
    sink_.receive(slots_[next_to_deliver_].frames);
    next_to_deliver_ = (next_to_deliver_ + 1) % slots_.size();
  }
  sink_.flush();
}

void Receiver::release(std::size_t count) {
  for (; count != 0; --count) {
    idle_.push_back(slots_[oldest_].transfer);
    oldest_ = (oldest_ + 1) % slots_.size();
  }
}

void Receiver::submit_idle() {
  if (idle_.empty()) return;
  const Probe probe(probes_, Phase::rx_submit);
  for (; running_ && !idle_.empty(); idle_.pop_back()) {
    Transfer& transfer = *idle_.back();
    transfer.length = transfer.buffer.size();
    const UsbStatus status = transport_.submit(transfer);
    if (status != UsbStatus::ok) throw Fault(status, Activity::receiving);
  }
}

}  // namespace usbeth::datapath
