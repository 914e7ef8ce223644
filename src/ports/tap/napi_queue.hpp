// Bounds what waits for a TAP's NAPI thread. A write then only queues its packet, and older kernels
// let that queue grow. The TAP's own write limit allows a long delay, and then drops packets.
//
// The thread sleeps only when its queue is empty. So the writer goes on as long as the thread
// sleeps now and then, and otherwise lets it catch up, as it would if it ran the stack itself.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <ctime>

#include "usbeth/event_loop.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::tap {

class NapiQueue {
 public:
  explicit NapiQueue(pid_t thread);

  // Before a write of so many packets and bytes. False if they must be dropped, as the thread has
  // not caught up within 20 ms.
  bool admit(std::size_t packets, std::size_t bytes);
  // What the thread has used so far.
  Duration cpu_time() const;

 private:
  bool has_slept();

  Fd status_;
  clockid_t clock_{};
  std::uint64_t sleeps_ = 0;
  std::size_t written_ = 0;  // since it last slept, in bytes of the kernel's memory
};

}  // namespace usbeth::tap
