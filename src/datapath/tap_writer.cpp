#include "datapath/tap_writer.hpp"

#include <algorithm>
#include <cerrno>

namespace usbeth::datapath {
namespace {

// A batch pays only for a run of calls.
constexpr std::size_t shortest_write_batch = 8;

}  // namespace

TapWriter::TapWriter(int fd, const Options& options, Counters& counters)
    : fd_(fd),
      counters_(counters),
      trust_checksums_(options.chip_checksums && options.trusts_checksums),
      batch_(options.io_uring ? IoBatch::open(fd) : nullptr) {
  vectors_.reserve(net::Coalescer::max_pieces);
  set_merging(options);
}

void TapWriter::set_merging(const Options& options) {
  coalescer_.set_merging(options.coalesce_tcp, options.coalesce_udp);
  thin_acks_ = options.coalesce_tcp && options.thin_acks;
  set_promiscuous(promiscuous_);
}

void TapWriter::set_promiscuous(bool on) {
  promiscuous_ = on;
  coalescer_.set_thinning(thin_acks_ && !on);
}

void TapWriter::receive(std::span<const RxFrame> frames) {
  if (listener_) {
    for (const RxFrame& frame : frames) listener_(frame.bytes);
  }
  while (!frames.empty()) {
    if (coalescer_.room() == 0) flush();
    const Probe probe(counters_.probes, Phase::rx_coalesce);
    const auto fitting = frames.first(std::min(frames.size(), coalescer_.room()));
    coalescer_.add(fitting, trust_checksums_);
    frames = frames.subspan(fitting.size());
  }
}

void TapWriter::flush() {
  const Probe probe(counters_.probes, Phase::tap_write);
  counters_.rx.acks_thinned = coalescer_.thinned();
  auto deliveries = coalescer_.finish();
  while (batch_ && deliveries.size() >= shortest_write_batch) {
    const std::size_t count = std::min(deliveries.size(), IoBatch::capacity);
    write_several(deliveries.first(count));
    deliveries = deliveries.subspan(count);
  }
  for (const net::Delivery& delivery : deliveries) write_one(delivery);
}

std::span<const iovec> TapWriter::add_vectors(const net::Delivery& delivery) {
  const std::size_t first = vectors_.size();
  for (const Bytes piece : delivery.pieces) {
    vectors_.push_back({const_cast<std::uint8_t*>(piece.data()), piece.size()});
  }
  return std::span(vectors_).subspan(first);
}

void TapWriter::write_one(const net::Delivery& delivery) {
  vectors_.clear();
  const auto pieces = add_vectors(delivery);
  const ssize_t written = ::writev(fd_, pieces.data(), static_cast<int>(pieces.size()));
  count_write(delivery, written >= 0 ? 0 : errno);
}

void TapWriter::write_several(std::span<const net::Delivery> deliveries) {
  vectors_.clear();
  for (const net::Delivery& delivery : deliveries) batch_->add_write(add_vectors(delivery));
  const auto results = batch_->run();
  bool refused = false;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i] == -EOPNOTSUPP) {
      refused = true;
      write_one(deliveries[i]);
    } else {
      count_write(deliveries[i], std::max(-results[i], 0));
    }
  }
  if (refused) batch_.reset();
}

void TapWriter::count_write(const net::Delivery& delivery, int error) {
  if (error == 0) {
    ++counters_.rx.packets;
  } else {
    (error == EIO ? counters_.rx.tap_down : counters_.rx.tap_refused) += delivery.frames;
  }
}

}  // namespace usbeth::datapath
