// The C library's functions by which QEMU tells the time and waits. Its helper threads keep the
// real ones, and so does everything until the plugin has started the scheduler.
#include "lab/preload/scheduler.hpp"

using usbeth::lab::Scheduler;
using usbeth::lab::scheduler;

USBETH_EXPORT int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (clock != CLOCK_MONOTONIC || !(Scheduler::on_main_thread() || Scheduler::on_core())) {
    return USBETH_REAL(clock_gettime)(clock, time);
  }
  *time = usbeth::lab::to_timespec(scheduler().now());
  return 0;
}

USBETH_EXPORT int ppoll(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  if (!Scheduler::on_main_thread()) return USBETH_REAL(ppoll)(fds, count, timeout, mask);
  if (timeout == nullptr) return scheduler().poll({fds, count}, std::nullopt);
  return scheduler().poll({fds, count}, usbeth::lab::from_timespec(*timeout));
}

USBETH_EXPORT int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  if (Scheduler::on_core()) {
    scheduler().wait(condition, mutex);
    return 0;
  }
  if (Scheduler::on_main_thread()) scheduler().stop_taking_turns();
  return USBETH_REAL(pthread_cond_wait)(condition, mutex);
}

USBETH_EXPORT int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  scheduler().signal(condition);
  return USBETH_REAL(pthread_cond_signal)(condition);
}

USBETH_EXPORT int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  scheduler().signal(condition);
  return USBETH_REAL(pthread_cond_broadcast)(condition);
}
