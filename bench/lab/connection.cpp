#include "lab/connection.hpp"

#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "lab/process.hpp"

namespace usbeth::lab {

Connection::Connection(EventLoop& loop, Fd fd, EventLoop::Callback received)
    : loop_(loop),
      fd_(std::move(fd)),
      write_fd_(::fcntl(fd_.get(), F_DUPFD_CLOEXEC, 0)),
      received_(std::move(received)) {
  set_nonblocking(fd_.get());
  set_watching(true);
  writable_ = loop.watch(write_fd_.get(), EventLoop::Ready::write, [this] { flush(); });
}

// A watch that is only disabled would still wake the loop.
void Connection::set_watching(bool watching) {
  readable_.reset();
  if (watching && !closed_)
    readable_ = loop_.watch(fd_.get(), EventLoop::Ready::read, [this] { poll(); });
}

bool Connection::poll() {
  constexpr std::size_t read_size = 256 * 1024;
  if (closed_) return false;
  if (begin_ > 0) std::memmove(input_.data(), input_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (input_.size() < end_ + read_size) input_.resize(end_ + read_size);

  const ssize_t count = ::read(fd_.get(), input_.data() + end_, read_size);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (count > 0) {
    end_ += static_cast<std::size_t>(count);
  } else {
    closed_ = true;
    set_watching(false);
  }
  received_();
  return count > 0;
}

void Connection::queue(Bytes data) { output_.insert(output_.end(), data.begin(), data.end()); }

void Connection::flush() {
  while (!output_.empty()) {
    const ssize_t count = ::write(fd_.get(), output_.data(), output_.size());
    if (count > 0) {
      output_.erase(output_.begin(), output_.begin() + count);
    } else if (count == 0 || errno == EAGAIN || errno == EINTR) {
      break;
    } else {
      output_.clear();  // the reading side reports the loss of the peer
    }
  }
  writable_->set_enabled(!output_.empty());
}

bool Connection::all_delivered() const {
  int unread = 0;
  return output_.empty() && io_control(fd_.get(), SIOCOUTQ, &unread) == 0 && unread == 0;
}

}  // namespace usbeth::lab
