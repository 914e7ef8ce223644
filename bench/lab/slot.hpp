// One USB port of the guest with its emulated adapter and far end, and the guest's tools that act
// on adapters.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "lab/far_host.hpp"
#include "lab/options.hpp"
#include "lab/usbredir_server.hpp"

namespace usbeth::lab {

struct Slot {
  // `socket` leads to QEMU's usb-redir device. `board` is null in the x86 lab.
  Slot(EventLoop& loop, Fd socket, CompletionGate& gate, const RunOptions& options,
       std::size_t index, const Board* board);

  const Network& network;
  const emu::Options& settings;
  const bool logs_registers;
  std::vector<emu::RegisterWrite> register_writes;
  FarHost far;
  UsbredirServer server;
};

using Slots = std::vector<std::unique_ptr<Slot>>;

// lab-emulator: every emulator's state, as JSON.
std::string emulator_report(const Slots& adapters, const std::vector<std::string>& arguments);

// lab-cable [INTERFACE] down | up [SPEED]
void move_cable(const Slots& adapters, std::vector<std::string> arguments);

// lab-fault [INTERFACE] KIND
void inject_fault(const Slots& adapters, std::vector<std::string> arguments);

// lab-replug [INTERFACE] VARIANT...
void replug(const Slots& adapters, std::vector<std::string> arguments);

}  // namespace usbeth::lab
