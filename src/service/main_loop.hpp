// The program's loop, which a signal to stop ends.
#pragma once

#include <memory>

#include "usbeth/event_loop.hpp"

namespace usbeth::service {

// While it lives, those signals are taken only in the loop, so that they cut neither a takeover nor
// a hand-back short.
class MainLoop {
 public:
  MainLoop();

  EventLoop& loop() { return *loop_; }
  // Runs the loop for that long. False if a signal came first.
  bool pause(Duration time);

 private:
  std::unique_ptr<EventLoop> loop_ = make_event_loop();
  bool signalled_ = false;
  std::unique_ptr<EventLoop::Watch> signals_;
  std::unique_ptr<EventLoop::Watch> hang_up_;
};

}  // namespace usbeth::service
