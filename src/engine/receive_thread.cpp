#include "engine/receive_thread.hpp"

#include <pthread.h>

#include <tuple>
#include <utility>

#include "base/posix.hpp"
#include "host/threads.hpp"
#include "usbeth/signals_blocked.hpp"

namespace usbeth::engine {

ReceiveThread::ReceiveThread(std::function<std::size_t(std::size_t)> deliver,
                             const std::vector<unsigned>& cpus)
    : deliver_(std::move(deliver)) {
  const SignalsBlocked blocked;
  thread_ = std::thread([this, cpus] { run(cpus); });
  pthread_getcpuclockid(thread_.native_handle(), &clock_);
}

ReceiveThread::~ReceiveThread() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  added_.notify_one();
  thread_.join();
}

std::size_t ReceiveThread::add(std::size_t count) {
  std::unique_lock lock(mutex_);
  const std::size_t undelivered = undelivered_ += count;
  lock.unlock();
  if (count != 0) added_.notify_one();
  return undelivered;
}

void ReceiveThread::wait() {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [this] { return undelivered_ == 0; });
}

std::chrono::nanoseconds ReceiveThread::cpu_time() const { return time_on(clock_); }

void ReceiveThread::run(const std::vector<unsigned>& cpus) {
  std::ignore = host::set_cores(0, cpus);  // if this fails, it keeps the engine's cores
  pthread_setname_np(pthread_self(), "usbeth-receive");
  std::unique_lock lock(mutex_);
  for (;;) {
    added_.wait(lock, [this] { return undelivered_ != 0 || stopping_; });
    if (undelivered_ == 0) return;
    const std::size_t waiting = undelivered_;
    lock.unlock();
    const std::size_t count = deliver_(waiting);
    lock.lock();
    undelivered_ -= count;
    if (undelivered_ == 0) finished_.notify_one();
  }
}

}  // namespace usbeth::engine
