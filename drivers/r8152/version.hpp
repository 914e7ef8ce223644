// Which silicon is behind a USB ID, and all that differs between its revisions.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>

#include "r8152/registers.hpp"

namespace usbeth {
struct LinkState;
}

namespace usbeth::drivers::r8152 {

// The RTL8153's revisions, each with its steps.
inline constexpr std::uint32_t A1 = 0x5c00, A2 = 0x5c10, A3 = 0x5c20, A4 = 0x5c30;
inline constexpr std::uint32_t B1 = 0x6000, B2 = 0x6010, C1 = 0x6400;

struct Version;

using Step = void (*)(ControlPipe& pipe, Registers& r, const Version& version);

// How a chip is told when to end a bulk-IN transfer.
struct Gathering {
  Register timer;
  std::chrono::microseconds usual_timer;  // at SuperSpeed; policy
  unsigned size_unit = 0;                 // of RX_EARLY_SIZE
  std::size_t largest_transfer = 0;       // that a shipping driver uses
  std::uint32_t early_timer = 0;          // a fixed value, where that is not the timer
  // New values need a write to RX_APPLY, which counts only while the gate is closed.
  bool fixed_at_link_up = false;
};

// Where a patch's code goes, for one of the two processors.
struct PatchArea {
  std::uint16_t address = 0;
  std::size_t breakpoints = 0;
};

enum class FlowControlTask { none, with_a_patch, always };

// A step that is null is not needed.
struct Revision {
  Step start_chip = nullptr;
  Step tune_phy = nullptr;
  Step reset_mac = nullptr;
  Step start_mac = nullptr;
  void (*set_mtu)(Registers& r, unsigned mtu) = nullptr;
  void (*before_link_up)(Registers& r, const LinkState& link, unsigned mtu) = nullptr;
  void (*before_link_down)(Registers& r) = nullptr;
  // What the chip's own firmware needs back to serve a CDC driver, which sets nothing up.
  std::span<const Register> borrowed;
  Gathering gathering;
  unsigned max_mtu = 0;
  FlowControlTask flow_control_task = FlowControlTask::none;
  bool teredo_clears_by_ones = false;

  PatchArea pla_patch;
  PatchArea usb_patch;
  unsigned patch_blocks = 0;  // a bit for each type that it takes
  bool patch_before_phy_wakes = false;
  Step before_patch = nullptr;
  Step after_patch = nullptr;
};

struct Version {
  std::uint32_t code = 0;
  std::string_view name;
  std::string_view patch;              // the name of its firmware file, if it has one
  const Revision* revision = nullptr;  // null if usbeth does not drive it
  unsigned top_mbit = 1000;
  bool tuned = true;  // false for early steps, which run as the BSDs run them

  bool supported() const { return revision != nullptr; }
  std::string_view family() const { return top_mbit > 1000 ? "r8156" : "r8153"; }
  // Like Linux, usbeth offers 2.5 Gbit/s only where USB can carry it.
  unsigned top_mbit_at(UsbSpeed usb) const { return usb == UsbSpeed::super ? top_mbit : 1000; }
};

// An unknown code gives a version that is not supported.
Version version_of(std::uint32_t code);
// Tries three times, as the first requests to an adapter can fail.
Version read_version(Registers& registers);

// Aggregation corrupts data in these docks.
bool is_dell_tb16(const UsbDeviceInfo& device);

}  // namespace usbeth::drivers::r8152
