#include "engine/transmitter.hpp"

#include <algorithm>

#include "engine/fault.hpp"

namespace usbeth::engine {

Transmitter::Transmitter(Adapter& adapter, net::SendQueue& queue, const Options& options,
                         unsigned link_mbit, unsigned mtu, Counters& counters)
    : adapter_(adapter),
      idle_(adapter.idle_urbs(adapter.traits().tx_endpoint)),
      queue_(queue),
      options_(options),
      counters_(counters.tx),
      probes_(counters.probes),
      packer_(adapter.chip().make_packer()),
      longest_frame_(std::max(mtu, 1500U) + net::ethernet_header + 2 * net::vlan_tag) {
  in_flight_.reserve(options.tx_urbs);
  window_.reset(link_mbit);
}

Transmitter::~Transmitter() {
  counters_.link_down += packer_->held_frames();
  for (const Urb& urb : in_flight_) counters_.usb_error += urb.load.frames;
}

net::TxLimits Transmitter::limits() const {
  const std::size_t size = std::min(adapter_.traits().tx_urb_size, window_.bytes() / 2);
  return {.bytes = std::max(size, net::PacketPool::headroom + longest_frame_),
          .frames = options_.tx_frames,
          .longest_frame = longest_frame_,
          .chip_checksums = options_.chip_checksums,
          .chip_segmentation = options_.chip_segmentation};
}

bool Transmitter::can_fill_a_transfer(const net::TxLimits& limits) const {
  constexpr std::size_t usual_header = 8;
  return queue_.frames() >= (adapter_.traits().tx.aggregates ? limits.frames : 1) ||
         queue_.bytes() + queue_.frames() * usual_header >= limits.bytes;
}

void Transmitter::send(TimePoint now) {
  starved_ = !sending() && backlog_;
  window_.observe(!sending(), backlog_, now);
  const net::TxLimits transfer = limits();
  // Policy. Long turns cost less, but on a slow link a call would wait behind each of them.
  constexpr std::chrono::microseconds longest_turn{500};
  queue_.set_quantum(std::clamp(window_.bytes_in(longest_turn), longest_frame_, transfer.bytes));

  net::TxSource source(queue_, transfer, now);
  const std::size_t limit = window_.limit();
  while (!idle_.empty() && bytes_in_flight_ < limit) {
    const bool full = can_fill_a_transfer(transfer);
    if (!full && (short_urb_ != nullptr || queue_.frames() + packer_->held_frames() == 0)) break;
    const Transfer* urb = idle_.back();
    if (send_one(source) && !full) short_urb_ = urb;
  }
  backlog_ = can_fill_a_transfer(transfer);
}

bool Transmitter::send_one(net::TxSource& source) {
  Transfer& transfer = *idle_.back();
  TxLoad load;
  {
    const Probe probe(probes_, Phase::tx_pack);
    load = packer_->pack(source, transfer.buffer);
  }
  if (load.records == 0) return false;  // all that waited was dropped

  const Probe probe(probes_, Phase::tx_submit);
  transfer.length = load.length;
  const UsbStatus status = adapter_.transport().submit(transfer);
  if (status != UsbStatus::ok) {
    counters_.usb_error += load.frames;
    throw Fault(status, Activity::sending);
  }
  idle_.pop_back();
  in_flight_.push_back({&transfer, load});
  bytes_in_flight_ += load.length;
  return true;
}

void Transmitter::completed(const Transfer& transfer) {
  const auto urb = std::ranges::find(in_flight_, &transfer, &Urb::transfer);
  if (urb == in_flight_.end()) return;  // an earlier period of traffic could not cancel it
  const TxLoad load = urb->load;
  in_flight_.erase(urb);
  if (short_urb_ == &transfer) short_urb_ = nullptr;
  bytes_in_flight_ -= load.length;
  window_.completed(load.length);

  if (transfer.status == UsbStatus::ok && transfer.actual == load.length) {
    ++counters_.urbs;
    counters_.records += load.records;
    counters_.frames += load.frames;
    counters_.bytes += load.bytes;
  } else {
    (transfer.status == UsbStatus::cancelled ? counters_.link_down : counters_.usb_error) +=
        load.frames;
  }
}

}  // namespace usbeth::engine
