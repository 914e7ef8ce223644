#include "tap/tap_port.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace usbeth::tap {
namespace {

// A batch pays only for a run of calls.
constexpr std::size_t shortest_write_batch = 8;

}  // namespace

TapPort::TapPort(int fd, const Options& options, bool backpressure,
                 std::optional<pid_t> napi_thread)
    : fd_(fd),
      options_(options),
      backpressure_(backpressure),
      batch_(options.io_uring ? IoBatch::open(fd) : nullptr) {
  vectors_.reserve(net::Coalescer::max_pieces);
  set_coalescing(options.coalesce);
  if (napi_thread) napi_.emplace(*napi_thread);
}

void TapPort::set_coalescing(bool on) {
  options_.coalesce = on;
  coalescer_.set_merging(on);
  set_promiscuous(promiscuous_);
}

void TapPort::set_promiscuous(bool on) {
  promiscuous_ = on;
  coalescer_.set_vouching(options_.coalesce && !on);
}

void TapPort::allow_ack_thinning(bool allowed) {
  coalescer_.set_thinning(allowed && options_.coalesce && options_.thin_acks && !promiscuous_);
}

void TapPort::read(SendBuffer& buffer) {
  for (MutableBytes room = buffer.room(); !room.empty(); room = buffer.room()) {
    const ssize_t length = ::read(fd_, room.data(), room.size());
    if (length <= 0) {
      if (length == 0 || errno == EBADFD) deleted_ = true;
      return;
    }
    buffer.add(static_cast<std::size_t>(length));
  }
}

void TapPort::write(std::span<const RxFrame> frames) {
  while (!frames.empty()) {
    if (coalescer_.room() == 0) flush();
    const auto fitting = frames.first(std::min(frames.size(), coalescer_.room()));
    coalescer_.add(fitting, options_.trusts_checksums);
    frames = frames.subspan(fitting.size());
  }
}

[[gnu::flatten]] void TapPort::flush() {
  counters_.acks_thinned = coalescer_.thinned();
  auto deliveries = coalescer_.finish();
  std::size_t bytes = 0;
  for (const net::Delivery& delivery : deliveries) bytes += delivery.bytes;
  if (napi_ && !napi_->admit(deliveries.size(), bytes)) {
    for (const net::Delivery& delivery : deliveries) count_write(delivery, ENOBUFS);
    return;
  }
  while (batch_ && deliveries.size() >= shortest_write_batch) {
    const std::size_t count = std::min(deliveries.size(), IoBatch::capacity);
    write_several(deliveries.first(count));
    deliveries = deliveries.subspan(count);
  }
  for (const net::Delivery& delivery : deliveries) write_one(delivery);
}

std::span<const iovec> TapPort::add_vectors(const net::Delivery& delivery) {
  const std::size_t first = vectors_.size();
  for (const Bytes piece : delivery.pieces) {
    vectors_.push_back({const_cast<std::uint8_t*>(piece.data()), piece.size()});
  }
  return std::span(vectors_).subspan(first);
}

void TapPort::write_one(const net::Delivery& delivery) {
  vectors_.clear();
  const auto pieces = add_vectors(delivery);
  const ssize_t written = pieces.size() == 1
                              ? ::write(fd_, pieces[0].iov_base, pieces[0].iov_len)
                              : ::writev(fd_, pieces.data(), static_cast<int>(pieces.size()));
  count_write(delivery, written >= 0 ? 0 : errno);
}

void TapPort::write_several(std::span<const net::Delivery> deliveries) {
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
  if (!refused) return;
  batch_.reset();
  uses_io_uring_ = false;
}

void TapPort::count_write(const net::Delivery& delivery, int error) {
  if (error == 0) {
    ++counters_.packets;
  } else {
    (error == EIO ? counters_.down : counters_.refused) += delivery.frames;
  }
}

}  // namespace usbeth::tap
