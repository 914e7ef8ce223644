// Lets any thread have a function called on a loop. The functions run in the order of posting.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "usbeth/event_loop.hpp"
#include "usbeth/fd.hpp"

namespace usbeth {

class Mailbox {
 public:
  explicit Mailbox(EventLoop& loop);

  // Never waits for the loop. An exception from `task` comes out of the loop's run().
  void post(std::function<void()> task);

 private:
  void run_next();

  Fd doorbell_;
  std::mutex mutex_;  // held only to add or remove a task
  std::deque<std::function<void()>> tasks_;
  std::unique_ptr<EventLoop::Watch> watch_;
};

}  // namespace usbeth
