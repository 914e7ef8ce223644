#include "capture/spool.hpp"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "usbeth/signals_blocked.hpp"

namespace usbeth::capture {

Spool::Spool(Fd output) : output_(std::move(output)) {
  constexpr std::size_t blocks = 48;
  for (std::size_t i = 0; i < blocks; ++i) {
    free_.push_back({std::make_unique_for_overwrite<std::uint8_t[]>(block_size)});
  }
  current_ = std::move(free_.back());
  free_.pop_back();
  const SignalsBlocked blocked;
  writer_ = std::thread([this] { write_blocks(); });
}

bool Spool::next_block() {
  if (current_.length == 0) return true;
  const std::scoped_lock lock(mutex_);
  if (free_.empty()) return false;
  full_.push_back(std::exchange(current_, std::move(free_.back())));
  free_.pop_back();
  changed_.notify_all();
  return true;
}

void Spool::drain() {
  const auto wait_for_writer = [this] {
    std::unique_lock lock(mutex_);
    draining_ = true;
    changed_.wait(lock, [this] { return full_.empty(); });
  };
  wait_for_writer();
  next_block();
  wait_for_writer();
}

Spool::~Spool() {
  drain();
  {
    const std::scoped_lock lock(mutex_);
    ending_ = true;
  }
  changed_.notify_all();
  writer_.join();
}

Spool::Progress Spool::progress() const {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

void Spool::write_blocks() {
  // A real-time priority is meant for the packet work alone.
  const sched_param ordinary{};
  ::pthread_setschedparam(::pthread_self(), SCHED_OTHER, &ordinary);
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return ending_ || !full_.empty(); });
    if (full_.empty()) return;
    Block& block = full_.front();
    if (progress_.error == 0) {
      lock.unlock();
      const int error = write_out({block.bytes.get(), block.length});
      lock.lock();
      progress_.error = error;
    }
    (progress_.error == 0 ? progress_.frames_written : progress_.frames_lost) += block.frames;
    free_.push_back({std::move(block.bytes)});
    full_.pop_front();
    changed_.notify_all();
  }
}

// Standard output's flags are shared with others, so it cannot be made non-blocking. Instead, write
// at most PIPE_BUF bytes to a pipe that polls as writable, which cannot block.
int Spool::write_out(Bytes bytes) {
  constexpr int poll_ms = 250;
  constexpr int polls_until_given_up = 20;
  constexpr std::size_t sure_to_fit = 4096;
  const bool is_file = ::lseek(output_.get(), 0, SEEK_CUR) >= 0;
  for (int idle_polls = 0; !bytes.empty();) {
    pollfd wanted{.fd = output_.get(), .events = POLLOUT};
    if (::poll(&wanted, 1, poll_ms) == 0) {
      const std::scoped_lock lock(mutex_);
      if (draining_) ++idle_polls;
      if (idle_polls == polls_until_given_up) return ETIMEDOUT;
      continue;
    }
    const ssize_t count = ::write(output_.get(), bytes.data(),
                                  is_file ? bytes.size() : std::min(bytes.size(), sure_to_fit));
    if (count < 0 && errno != EINTR && errno != EAGAIN) return errno;
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
    idle_polls = 0;
  }
  return 0;
}

}  // namespace usbeth::capture
