// An emulated adapter with its far end, and the guest's tools that act on adapters.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "lab/far_host.hpp"
#include "lab/options.hpp"
#include "lab/usbredir_server.hpp"

namespace usbeth::lab {

struct Adapter {
  // `socket` leads to QEMU's usb-redir device. `board` is null in the x86 lab.
  Adapter(EventLoop& loop, Fd socket, CompletionGate& gate, const RunOptions& options,
          std::size_t index, const Board* board);

  const Network& network;
  const emu::Options& settings;
  const bool logs_registers;
  std::vector<emu::RegisterWrite> register_writes;
  FarHost far;
  UsbredirServer server;
};

using Adapters = std::vector<std::unique_ptr<Adapter>>;

// lab-emulator: every emulator's state, as JSON.
std::string emulator_report(const Adapters& adapters, const std::vector<std::string>& arguments);

// lab-cable [INTERFACE] down | up [SPEED]
void move_cable(const Adapters& adapters, std::vector<std::string> arguments);

// lab-fault [INTERFACE] KIND
void inject_fault(const Adapters& adapters, std::vector<std::string> arguments);

// lab-replug [INTERFACE] VARIANT...
void replug(const Adapters& adapters, std::vector<std::string> arguments);

}  // namespace usbeth::lab
