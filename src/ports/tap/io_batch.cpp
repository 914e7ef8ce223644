#include "tap/io_batch.hpp"

#include <liburing.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace usbeth::tap {

std::unique_ptr<IoBatch> IoBatch::open(int fd) {
  auto ring = std::make_unique<io_uring>();
  if (io_uring_queue_init(capacity, ring.get(), 0) != 0) return nullptr;
  std::unique_ptr<IoBatch> batch(new IoBatch(std::move(ring)));
  const bool recent = (batch->ring_->features & IORING_FEAT_FAST_POLL) != 0;
  if (!recent || io_uring_register_files(batch->ring_.get(), &fd, 1) != 0) return nullptr;
  return batch;
}

IoBatch::IoBatch(std::unique_ptr<io_uring> ring) : ring_(std::move(ring)) {}

IoBatch::~IoBatch() {
  // The kernel frees a ring asynchronously, and the TAP must be gone before the hand-back.
  io_uring_unregister_files(ring_.get());
  io_uring_queue_exit(ring_.get());
}

void IoBatch::add_write(std::span<const iovec> pieces) {
  io_uring_sqe* entry = io_uring_get_sqe(ring_.get());
  if (pieces.size() == 1) {
    io_uring_prep_write(entry, 0, pieces[0].iov_base, static_cast<unsigned>(pieces[0].iov_len), 0);
  } else {
    io_uring_prep_writev(entry, 0, pieces.data(), static_cast<unsigned>(pieces.size()), 0);
  }
  entry->rw_flags = RWF_NOWAIT;  // or a kernel thread might do it, out of order
  entry->flags |= IOSQE_FIXED_FILE;
  entry->user_data = added_++;
}

std::span<const int> IoBatch::run() {
  const auto results = std::span(results_).first(std::exchange(added_, 0));
  std::ranges::fill(results, -EOPNOTSUPP);
  for (std::size_t left = results.size(); left != 0;) {
    const int status = io_uring_submit_and_wait(ring_.get(), static_cast<unsigned>(left));
    std::array<io_uring_cqe*, capacity> done;
    const unsigned count = io_uring_peek_batch_cqe(ring_.get(), done.data(), capacity);
    for (const io_uring_cqe* each : std::span(done).first(count))
      results[each->user_data] = each->res;
    io_uring_cq_advance(ring_.get(), count);
    left -= count;
    if (status < 0 && status != -EINTR) break;
  }
  return results;
}

}  // namespace usbeth::tap
