#include "engine/receiver.hpp"

#include <algorithm>
#include <utility>

#include "engine/fault.hpp"
#include "net/copy.hpp"

namespace usbeth::engine {

Receiver::Receiver(Adapter& adapter, Port& port, ReceiveThread* thread, const Options& options,
                   Counters& counters)
    : adapter_(adapter),
      idle_(adapter.idle_urbs(adapter.traits().rx_endpoint)),
      port_(port),
      thread_(thread),
      counters_(counters.rx),
      probes_(counters.probes),
      batch_limit_(std::max<std::size_t>(options.rx_urbs / 2, 1)),
      slots_(options.rx_urbs) {
  const std::size_t size = adapter.traits().rx_urb_size;
  for (Slot& each : slots_) {
    if (options.buffers == BufferMode::staged)
      each.staging = std::make_unique_for_overwrite<std::uint8_t[]>(size);
    each.frames.reserve(size / net::ethernet_header);
  }
}

Receiver::~Receiver() { release(batch_); }

std::span<const RxFrame> Receiver::split(std::size_t number) {
  const Probe probe(probes_, Phase::rx_split);
  Slot& urb = slot(handed_over_ + number);
  Bytes received = urb.transfer->buffer.first(urb.transfer->actual);
  if (urb.staging) {
    net::copy_wide(urb.staging.get(), received);
    received = {urb.staging.get(), received.size()};
  }
  urb.frames.clear();
  const RxFaults faults = adapter_.chip().split(received, urb.frames);
  ++counters_.urbs;
  counters_.bad_frame += faults.bad_frames;
  if (faults.malformed) ++counters_.malformed_urbs;
  malformed_run_ = faults.malformed ? malformed_run_ + 1 : 0;
  counters_.frames += urb.frames.size();
  for (const RxFrame& frame : urb.frames) counters_.bytes += frame.bytes.size();
  return urb.frames;
}

void Receiver::write(bool by_thread, bool may_thin_acks) {
  const std::size_t count = std::exchange(batch_, 0);
  for (std::size_t i = 0; i < count; ++i) slot(handed_over_ + i).may_thin_acks = may_thin_acks;
  if (!by_thread) reclaim_written_urbs();
  if (thread_has_urbs() || (by_thread && thread_ != nullptr)) return hand_over(count);
  next_to_deliver_ = oldest_;
  release(count);  // first, as the port may throw
  deliver(count);
  // Starting over keeps to the few slots that are in the cache.
  oldest_ = next_to_deliver_ = 0;
}

std::size_t Receiver::deliver(std::size_t most) {
  const std::size_t count = std::min(most, batch_limit_);
  {
    const Probe probe(probes_, Phase::rx_coalesce);
    for (std::size_t i = 0; i < count; ++i) {
      const Slot& urb = slots_[next_to_deliver_];
      next_to_deliver_ = (next_to_deliver_ + 1) % slots_.size();
      port_.allow_ack_thinning(urb.may_thin_acks);
      port_.write(urb.frames);
    }
  }
  const Probe probe(probes_, Phase::tap_write);
  port_.flush();
  port_packets_.store(port_.counters().packets, std::memory_order_relaxed);
  return count;
}

void Receiver::hand_over(std::size_t count) {
  const std::size_t before = handed_over_ + count;
  handed_over_ = thread_->add(count);
  release(before - handed_over_);
}

void Receiver::reclaim_written_urbs() {
  if (thread_has_urbs()) hand_over(0);
}

void Receiver::wait_for_thread() {
  if (!thread_has_urbs()) return;
  thread_->wait();
  release(std::exchange(handed_over_, 0));
}

void Receiver::release(std::size_t count) {
  for (; count != 0; --count) {
    idle_.push_back(slot(0).transfer);
    oldest_ = (oldest_ + 1) % slots_.size();
  }
}

void Receiver::submit() {
  reclaim_written_urbs();
  if (idle_.empty()) return;
  const Probe probe(probes_, Phase::rx_submit);
  for (; !idle_.empty(); idle_.pop_back()) {
    Transfer& transfer = *idle_.back();
    transfer.length = transfer.buffer.size();
    const UsbStatus status = adapter_.transport().submit(transfer);
    if (status != UsbStatus::ok) throw Fault(status, Activity::receiving);
  }
}

}  // namespace usbeth::engine
