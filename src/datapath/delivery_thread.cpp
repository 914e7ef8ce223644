#include "datapath/delivery_thread.hpp"

#include <pthread.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "usbeth/signals_blocked.hpp"

namespace usbeth::datapath {

DeliveryThread::DeliveryThread(std::function<void(std::size_t)> deliver, std::size_t batch_limit)
    : deliver_(std::move(deliver)), batch_limit_(batch_limit) {
  const SignalsBlocked blocked;
  thread_ = std::thread([this] { run(); });
}

DeliveryThread::~DeliveryThread() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  added_.notify_one();
  thread_.join();
}

std::size_t DeliveryThread::add(std::size_t count) {
  std::unique_lock lock(mutex_);
  const std::size_t undelivered = undelivered_ += count;
  lock.unlock();
  if (count != 0) added_.notify_one();
  return undelivered;
}

void DeliveryThread::wait() {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [this] { return undelivered_ == 0; });
}

std::chrono::nanoseconds DeliveryThread::cpu_time_with_caller() {
  std::chrono::nanoseconds sum{};
  for (const pthread_t thread : {thread_.native_handle(), pthread_self()}) {
    clockid_t clock{};
    timespec used{};
    pthread_getcpuclockid(thread, &clock);
    ::clock_gettime(clock, &used);
    sum += std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
  }
  return sum;
}

void DeliveryThread::run() {
  pthread_setname_np(pthread_self(), "usbeth-receive");
  std::unique_lock lock(mutex_);
  for (;;) {
    added_.wait(lock, [this] { return undelivered_ != 0 || stopping_; });
    if (undelivered_ == 0) return;
    const std::size_t count = std::min(undelivered_, batch_limit_);
    lock.unlock();
    deliver_(count);
    lock.lock();
    undelivered_ -= count;
    if (undelivered_ == 0) finished_.notify_one();
  }
}

}  // namespace usbeth::datapath
