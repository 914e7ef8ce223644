// Notices a guest that has stopped responding, and asks QEMU where its cores are.
#pragma once

#include <memory>
#include <string>

#include "lab/kernel_symbols.hpp"
#include "lab/monitor.hpp"

namespace usbeth::lab {

class Watchdog {
 public:
  static constexpr std::chrono::seconds interval{5};
  // Counted in intervals, so that time in which the lab is stopped does not count.
  static constexpr unsigned most_silent_intervals = 8;

  // `hung` gets the monitor's `info registers -a`, which is empty if QEMU does not answer either.
  Watchdog(EventLoop& loop, Monitor& monitor, Monitor::Reader hung);

  // Console output shows that the guest is alive, but only until the agent runs.
  void note_console_output();
  // Returns the socket on which the agent echoes what it gets.
  Fd connect_agent();

 private:
  void check();

  EventLoop& loop_;
  Monitor& monitor_;
  Monitor::Reader hung_;
  unsigned silent_intervals_ = 0;
  Fd agent_;
  std::unique_ptr<EventLoop::Watch> echoes_;
  std::unique_ptr<EventLoop::Timer> timer_;
};

// Such as "CPU0 is at 0xffff800080010000, in cpu_do_idle (kernel)", for each core.
std::string describe_cores(std::string_view registers, const KernelSymbols& symbols);

}  // namespace usbeth::lab
