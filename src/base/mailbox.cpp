#include "base/mailbox.hpp"

#include <sys/eventfd.h>

#include <utility>

#include "usbeth/error.hpp"

namespace usbeth {

Mailbox::Mailbox(EventLoop& loop)
    : doorbell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)) {
  if (!doorbell_) throw_errno("cannot make an eventfd");
  watch_ = loop.watch(doorbell_.get(), EventLoop::Ready::read, [this] { run_next(); });
}

void Mailbox::post(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  ::eventfd_write(doorbell_.get(), 1);
}

void Mailbox::run_next() {
  eventfd_t one = 0;
  if (::eventfd_read(doorbell_.get(), &one) != 0) return;
  std::unique_lock lock(mutex_);
  const std::function<void()> task = std::move(tasks_.front());
  tasks_.pop_front();
  lock.unlock();
  task();
}

}  // namespace usbeth
