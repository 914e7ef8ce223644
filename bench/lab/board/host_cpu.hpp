// At fixed speed the board's threads take turns, and a turn passes much faster within one of the
// host's cores than between two.
#pragma once

#include <pthread.h>
#include <sched.h>

namespace usbeth::lab {

inline constexpr int any_host_cpu = -1;

// Remembers the cores that the process was started on.
class HostCpus {
 public:
  void remember() { ::sched_getaffinity(0, sizeof allowed_, &allowed_); }

  void place(pthread_t thread, int cpu) const {
    cpu_set_t cpus = allowed_;
    if (cpu != any_host_cpu) {
      CPU_ZERO(&cpus);
      CPU_SET(static_cast<unsigned>(cpu), &cpus);
    }
    ::pthread_setaffinity_np(thread, sizeof cpus, &cpus);
    // A batch thread preempts nobody when it wakes. Least of all may it stop the far end's iperf3
    // in the middle of a read: TCP would then merge what arrives, and acknowledge less.
    const sched_param none{};
    ::pthread_setschedparam(thread, cpu == any_host_cpu ? SCHED_OTHER : SCHED_BATCH, &none);
  }

 private:
  cpu_set_t allowed_{};
};

}  // namespace usbeth::lab
