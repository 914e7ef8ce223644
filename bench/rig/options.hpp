// What `usbeth bench` was asked for.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "host/process.hpp"

namespace usbeth::rig {

// The rig's work is mostly to run other programs, and to wait for them.
using host::Argv, host::join_quoted, host::quote, host::split_words;
using host::Child, host::Interrupted, host::output_if_any, host::output_of;
using host::now, host::pause, host::wait_until;

// What is left unset comes from the preset, and then from each workload.
struct Options {
  Strings adapters;  // interfaces, chips or USB ports
  // Each entry is VALUE, or ADAPTER=VALUE.
  Strings servers;
  Strings servers6;
  Strings addresses;
  Strings far_prefixes;
  Strings route_targets;
  unsigned port = 5201;  // the second server is on the next
  bool uplink = false;
  bool force = false;
  unsigned wait = 120;  // seconds, for the user to move a cable or type a command

  std::string preset = "default";
  Strings drivers;
  Strings workloads;
  Strings sweeps;  // NAME=V1,V2
  std::optional<unsigned> repeats;
  std::optional<double> seconds;
  std::optional<double> warm_up;
  Strings settings;       // NAME=VALUE, as a sweep of one value
  std::string neighbour;  // a shell command
  bool zero_copy = false;
  bool no_zero_copy = false;
  bool on_board = false;  // the lab's model, whose method replaces the preset's
  bool trace = true;

  std::filesystem::path output;
  std::string label;
  std::string version;
  std::string command = "bench";  // or "search"

  // For a usbeth that is to take the adapter.
  Argv consent_flags() const {
    if (force) return {"--force"};
    return uplink ? Argv{"--uplink"} : Argv{};
  }
};

}  // namespace usbeth::rig
