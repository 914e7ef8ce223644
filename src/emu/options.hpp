// What to emulate: the chip, its USB port and its cable.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "emu/fault.hpp"
#include "usbeth/usb.hpp"

namespace usbeth::emu {

// Frames for the far end to send back to back; see generator.hpp.
struct Burst {
  std::uint64_t count = 0;
  std::size_t size = 60;  // without FCS
};

inline constexpr std::array link_speeds{10U, 100U, 1000U, 2500U};  // in Mbit/s

struct Options {
  // "r8153" (also "rtl8153" and "r8152"), "r8156" (also "rtl8156") or "ax88179", in any case. May
  // be empty if a variant is given.
  std::string chip;
  // At most one that names the silicon, and any number that name a behaviour.
  std::vector<std::string> variants;
  UsbSpeed usb = UsbSpeed::super;
  unsigned link_speed = 2500;  // the far end's best: one of link_speeds
  // In Mbit/s; 0 is unpaced. By default the speed that the link negotiates.
  std::optional<unsigned> wire_rate;
  // A full wire blocks the far end, as a direct cable does. By default it drops, like a switch.
  bool holds_far_end = false;
  // Nobody knows whether real chips restart their receive timer with each frame.
  bool rx_timer_restarts = false;
  // Gives each of several adapters its own MAC address and serial number.
  unsigned index = 0;
  // Sent once the chip is promiscuous, has a link, and has a bulk-IN transfer queued.
  std::optional<Burst> generate;
  // Timed from the first carrier: when the chip first has a link and is ready for frames.
  std::vector<Fault> faults;
};

// Throws UsageError, with the valid choices.
void validate(const Options& options);

// "super" or "high"; throws UsageError.
UsbSpeed parse_usb_speed(std::string_view text);

// "COUNT" or "COUNTxBYTES"; throws UsageError.
Burst parse_burst(std::string_view text);

// Every variant's name, separated by commas, for help texts.
std::string variant_names();

}  // namespace usbeth::emu
