// QEMU's monitor, through which the lab reads the registers of the guest's cores and devices.
//
// This is the human monitor, not QMP. Both would need its commands, and QMP answers from a thread
// of its own, which the board's clock does not wait for.
#pragma once

#include <deque>
#include <functional>
#include <string>

#include "lab/connection.hpp"

namespace usbeth::lab {

class Monitor {
 public:
  using Reader = std::function<void(const std::string& output)>;

  Monitor(EventLoop& loop, Fd socket);

  // Answers come in the order of the commands.
  void ask(std::string_view command, Reader reader);
  // Handles the answers that have come, without waiting for the event loop.
  void poll();

 private:
  void read_answers();

  Connection qemu_;
  std::deque<Reader> readers_;
};

}  // namespace usbeth::lab
