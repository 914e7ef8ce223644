#include "capture/spool.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "host/threads.hpp"
#include "usbeth/log.hpp"
#include "usbeth/signals_blocked.hpp"

namespace usbeth::capture {

Spool::Spool(Fd output, const std::vector<unsigned>& cpus) : output_(std::move(output)) {
  constexpr std::size_t blocks = 48, shortest_record = 30;
  for (std::size_t i = 0; i < blocks; ++i) {
    free_.push_back({std::make_unique_for_overwrite<std::uint8_t[]>(block_size)});
    free_.back().ends.reserve(block_size / shortest_record);
  }
  current_ = std::move(free_.back());
  free_.pop_back();
  const SignalsBlocked blocked;
  // The priority and the core are meant for the packet work alone.
  const std::scoped_lock lock(mutex_);
  writer_ = std::thread([this, cpus] { write_blocks(cpus); });
  host::reset_scheduling(writer_.native_handle());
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

void Spool::drain(const Patience& patience) {
  const auto wait_for_writer = [&] {
    const auto idle = [this] { return full_.empty(); };
    std::unique_lock lock(mutex_);
    draining_ = true;
    while (patience && !abandoned_ &&
           !changed_.wait_for(lock, std::chrono::milliseconds(100), idle)) {
      lock.unlock();
      const bool goes_on = patience();
      lock.lock();
      abandoned_ = !goes_on;
    }
    changed_.wait(lock, idle);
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

void Spool::write_blocks(const std::vector<unsigned>& cpus) {
  std::unique_lock lock(mutex_);
  ::setpriority(PRIO_PROCESS, 0, std::max(::getpriority(PRIO_PROCESS, 0), 0));
  if (const auto error = cpus.empty() ? std::error_code() : host::set_cores(0, cpus)) {
    log::warning("cannot keep the writer off the packet core: " + error.message());
  }
  for (;;) {
    changed_.wait(lock, [this] { return ending_ || !full_.empty(); });
    if (full_.empty()) return;
    Block& block = full_.front();
    std::uint64_t written = 0;
    if (progress_.error == 0) {
      lock.unlock();
      std::size_t done = 0;
      const int error = write_out(block, done);
      written = std::min<std::uint64_t>(drop_torn_record(block, done), block.frames);
      lock.lock();
      progress_.error = error;
    }
    progress_.frames_written += written;
    progress_.frames_lost += block.frames - written;
    block.ends.clear();
    free_.push_back({.bytes = std::move(block.bytes), .ends = std::move(block.ends)});
    full_.pop_front();
    changed_.notify_all();
  }
}

// Standard output's flags are shared with others, so it cannot be made non-blocking. Instead, write
// at most PIPE_BUF bytes to a pipe that polls as writable, which cannot block.
int Spool::write_out(const Block& block, std::size_t& done) {
  constexpr int poll_ms = 250;
  constexpr int polls_until_given_up = 20;
  constexpr std::size_t sure_to_fit = 4096;
  const bool is_file = ::lseek(output_.get(), 0, SEEK_CUR) >= 0;
  for (int idle_polls = 0; done < block.length;) {
    pollfd wanted{.fd = output_.get(), .events = POLLOUT};
    const bool writable = ::poll(&wanted, 1, poll_ms) != 0;
    {
      const std::scoped_lock lock(mutex_);
      if (abandoned_) return ECANCELED;
      idle_polls = !writable && draining_ ? idle_polls + 1 : 0;
    }
    if (idle_polls == polls_until_given_up) return ETIMEDOUT;
    if (!writable) continue;
    std::size_t end = is_file ? block.length : std::min(block.length, done + sure_to_fit);
    // Whole records, so that the reader has no torn one whenever this stops.
    const auto next = std::ranges::upper_bound(block.ends, end);
    if (next != block.ends.begin() && *(next - 1) > done) end = *(next - 1);
    const ssize_t count = ::write(output_.get(), &block.bytes[done], end - done);
    if (count < 0 && errno != EINTR && errno != EAGAIN) return errno;
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return 0;
}

// Returns how many of the block's records are whole.
std::size_t Spool::drop_torn_record(const Block& block, std::size_t done) {
  const auto next = std::ranges::upper_bound(block.ends, done);
  const auto torn = static_cast<off_t>(done - (next == block.ends.begin() ? 0 : *(next - 1)));
  if (const off_t end = ::lseek(output_.get(), 0, SEEK_CUR); torn != 0 && end >= torn) {
    if (::ftruncate(output_.get(), end - torn) != 0) log::warning("the file's last record is torn");
  }
  return static_cast<std::size_t>(next - block.ends.begin());
}

}  // namespace usbeth::capture
