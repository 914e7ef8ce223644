// Plugs an emulated adapter into QEMU's usb-redir device.
//
// QEMU sends each transfer as a packet with an id, and wants exactly one answer for each, even
// for one that it has cancelled. Interrupt endpoints differ: we poll them, and QEMU queues the
// reports until the guest asks. Each wake-up reads all that has come, advances the device once,
// and sends all the answers in one write.
#pragma once

#include <memory>

#include "emu/device.hpp"
#include "lab/completion_gate.hpp"
#include "usbeth/event_loop.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::lab {

class UsbredirServer {
 public:
  struct Settings {
    emu::Options adapter;
    // The least time between equal interrupt reports. If they came faster than the guest takes
    // them, a change of link would wait behind a growing queue.
    Duration report_repeat{};
    std::function<void(const emu::RegisterWrite&)> wrote;
    std::function<TimePoint()> now = Clock::now;
  };

  UsbredirServer(EventLoop& loop, Fd socket, emu::FarEnd& far_end, CompletionGate& gate,
                 Settings settings);
  ~UsbredirServer();

  // Does what is due, and then nothing more until the next step() or run_freely().
  void step();
  void run_freely();

  const emu::Device& device() const;
  // Plugs the cable into a port of that speed, or with 0 pulls it.
  void set_cable(unsigned speed);
  void inject(emu::Fault fault);
  void replug(const emu::Options& options);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace usbeth::lab
