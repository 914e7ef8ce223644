#include "datapath/transmitter.hpp"

#include <algorithm>

#include "datapath/fault.hpp"

namespace usbeth::datapath {

Transmitter::Transmitter(Transport& transport, const Chip& chip, net::SendQueue& queue,
                         const Options& options, Counters& counters)
    : transport_(transport),
      queue_(queue),
      counters_(counters.tx),
      probes_(counters.probes),
      packer_(chip, options, queue, counters.tx.too_long) {
  const ChipTraits& traits = chip.traits();
  for (std::size_t i = 0; i < options.tx_urbs; ++i) {
    urbs_.push_back({&transport.allocate(traits.tx_endpoint, TransferType::bulk, traits.tx_urb_size,
                                         memory_for(options.buffers))});
  }
}

Transmitter::~Transmitter() {
  for (std::size_t i = 0; i < in_flight_; ++i) {
    counters_.usb_error += urbs_[(oldest_ + i) % urbs_.size()].load.frames;
  }
}

void Transmitter::start(const LinkState& link, unsigned mtu) {
  packer_.set_mtu(mtu);
  window_.reset(link.mbit);
  running_ = true;
}

void Transmitter::stop() {
  running_ = false;
  counters_.link_down += packer_.discard();
}

void Transmitter::pump(TimePoint now) {
  if (!running_) return;
  starved_ = in_flight_ == 0 && backlog_;
  window_.observe(in_flight_ == 0, backlog_, now);
  const std::size_t size = std::min(urbs_.front().transfer->buffer.size(), window_.bytes() / 2);
  packer_.set_transfer_size(size);
  queue_.set_quantum(size);
  const std::size_t limit = window_.limit();
  while (in_flight_ < urbs_.size() && bytes_in_flight_ < limit &&
         (in_flight_ == 0 ? packer_.has_frames() : packer_.can_fill_a_transfer())) {
    send_one(now);
  }
  backlog_ = packer_.can_fill_a_transfer();
}

void Transmitter::send_one(TimePoint now) {
  Urb& urb = urbs_[(oldest_ + in_flight_) % urbs_.size()];
  Transfer& transfer = *urb.transfer;
  {
    const Probe probe(probes_, Phase::tx_pack);
    urb.load = packer_.pack(transfer.buffer, now);
    transfer.length = urb.load.length;
  }
  if (urb.load.records == 0) return;  // all that waited was dropped

  const Probe probe(probes_, Phase::tx_submit);
  const UsbStatus status = transport_.submit(transfer);
  if (status != UsbStatus::ok) {
    counters_.usb_error += urb.load.frames;
    throw Fault(status, Activity::sending);
  }
  ++in_flight_;
  bytes_in_flight_ += transfer.length;
}

void Transmitter::completed(const Transfer& transfer) {
  // Only cancelling breaks the order.
  for (std::size_t at = oldest_; urbs_[oldest_].transfer != &transfer;) {
    at = (at + 1) % urbs_.size();
    std::swap(urbs_[oldest_], urbs_[at]);
  }
  const TxLoad& load = urbs_[oldest_].load;
  oldest_ = (oldest_ + 1) % urbs_.size();
  --in_flight_;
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

}  // namespace usbeth::datapath
