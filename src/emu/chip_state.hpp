// How a driver has configured a chip, for tests to compare with what it was asked for.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "usbeth/mac_address.hpp"

namespace usbeth::emu {

// A firmware patch for one of a Realtek chip's two processors.
struct CodePatch {
  std::string_view space;  // "pla" or "usb"
  std::uint16_t address = 0;
  std::vector<std::uint8_t> code;
  std::uint16_t base = 0;
  std::uint16_t enable = 0;
  std::vector<std::uint16_t> breakpoints;
  std::uint8_t version = 0;
};

// Addresses in the PHY's SRAM and their values, in the order written.
using PhyPatch = std::vector<std::pair<std::uint16_t, std::uint16_t>>;

struct ChipState {
  std::string_view silicon;  // the variant's name
  std::string_view mode;     // "vendor", "legacy", "native", "cdc-ecm" or "cdc-ncm"
  MacAddress address{};      // the one that the filter passes

  unsigned speed = 0;
  bool full_duplex = false;
  bool forced = false;
  bool offers_pause = false;
  bool sends_pause = false;
  bool obeys_pause = false;
  std::uint16_t control = 0;  // MII 0, 4 and 9
  std::uint16_t advertisement = 0;
  std::uint16_t gigabit_control = 0;
  std::uint16_t eee_advertisement = 0;
  std::uint16_t multigig_control = 0;  // Realtek's PHY 0xa5d4 and 0xa6d4
  std::uint16_t multigig_eee_advertisement = 0;

  std::vector<CodePatch> code_patches;
  PhyPatch phy_patch;
  PhyPatch phy_data;  // written outside the patch handshake
  std::vector<std::uint8_t> phy_script;
  std::uint16_t phy_patch_version = 0;
};

}  // namespace usbeth::emu
