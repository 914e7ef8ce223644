// The running driver: an adapter, a TAP and a control socket, from takeover to hand-back.
#pragma once

#include <optional>
#include <string>

#include "emu/options.hpp"
#include "engine/options.hpp"
#include "service/placement.hpp"
#include "takeover/takeover.hpp"
#include "tap/tap_port.hpp"

namespace usbeth::service {

struct Emulation {
  std::string wire;  // the TAP at the far end of the cable
  emu::Options options;
};

struct Config {
  std::string tap;  // by default, the name of the adapter's interface
  bool wait = false;
  bool early = false;
  bool as_unit = false;
  // Filled in by run(): only the adapter that the TAP is named for will do; see naming.hpp.
  bool by_name = false;
  takeover::Request request;
  std::optional<Emulation> emulation;   // in place of a real adapter
  std::optional<std::string> firmware;  // a file, or "none"; by default the system's
  std::optional<MacAddress> mac;        // in place of the adapter's
  engine::Options engine;
  tap::Options tap_port;
  Placement placement;
};

// Drives the adapter until a signal comes or the TAP is deleted, and gives everything back.
// Throws Error if it could not start, gave up, or could not restore the machine.
void run(Config config);

}  // namespace usbeth::service
