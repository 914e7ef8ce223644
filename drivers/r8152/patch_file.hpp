// The container of Realtek's firmware patches:
//
//   | SHA-256 of the rest | 32 bytes of version text | block | block | ...
//
// A block starts at a multiple of 8 with its type and its length. It names the registers that it
// is to be written to, so each of those is checked against the chip.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "r8152/version.hpp"
#include "usbeth/chip_family.hpp"

namespace usbeth::drivers::r8152 {

enum BlockType : std::uint8_t {
  END = 0,
  PLA_CODE = 1,
  USB_CODE = 2,
  PHY_START = 3,
  PHY_STOP = 4,
  PHY_CODE = 5,
  PHY_BITS = 6,
  PHY_FIRST_CODE = 7,  // five kinds, which load alike
  PHY_LAST_CODE = 11,
  PHY_DATA = 12,
  PHY_SCRIPT = 13,
  PHY_VERSION = 14,
};

constexpr unsigned block_types(unsigned first, unsigned last) {
  return (2U << last) - (1U << first);
}

inline constexpr unsigned mac_blocks = block_types(PLA_CODE, USB_CODE);
inline constexpr unsigned phy_blocks_8153 = block_types(PHY_START, PHY_CODE);
inline constexpr unsigned phy_blocks_8156 =
    block_types(PHY_START, PHY_STOP) | block_types(PHY_BITS, PHY_DATA) | 1U << PHY_VERSION;
inline constexpr unsigned phy_script_block = 1U << PHY_SCRIPT;

inline constexpr std::uint16_t PATCH_BASE = 0xfc26, PATCH_BREAKPOINTS = 0xfc28;
inline constexpr std::uint16_t SCRIPT_BUFFER = 0x9a00;  // in the USB space
// In the PHY's SRAM.
inline constexpr std::uint16_t PHY_PATCH_VERSION = 0x801e, PHY_PATCH_BREAKPOINTS = 0xa000,
                               PHY_PATCH_BASE = 0xa012, PHY_PATCH_DATA = 0xa014,
                               PHY_PATCH_ENABLE = 0xa01a, PHY_PATCH_MODE = 0xb820;

// For the processor of the PLA or the USB space.
struct CodeBlock {
  Space space = Space::pla;
  std::uint16_t address = 0;
  Bytes code;
  std::uint16_t base = 0;
  std::uint16_t enable_register = 0;  // it follows the chip's last breakpoint
  std::optional<std::uint16_t> enable;
  std::vector<std::uint16_t> breakpoints;
  std::uint16_t version_register = 0;  // in the USB space; 0 is none
  std::uint8_t version = 0;
};

struct SramWrite {
  std::uint16_t address = 0;
  std::uint16_t value = 0;
};

// These two enclose the PHY's code.
struct PhyStart {
  SramWrite key;
};
struct PhyStop {
  std::uint16_t key_address = 0;
};

// Words for one port of the PHY's SRAM, and the settings around them.
struct PhyCode {
  std::vector<SramWrite> before;
  std::uint16_t port = 0;
  Bytes code;
  std::vector<SramWrite> after;
};

// Makes PATCH_REQUEST (old & keep) ^ flip.
struct PhyBits {
  std::uint32_t keep = 0;
  std::uint32_t flip = 0;
};

// Of the PHY's blocks that follow.
struct PhyVersion {
  std::uint16_t version = 0;
};

// Register writes that the chip replays by itself.
struct PhyScript {
  std::uint16_t version = 0;
  Bytes code;
};

using PatchBlock =
    std::variant<CodeBlock, PhyStart, PhyStop, PhyCode, PhyBits, PhyVersion, PhyScript>;

// Points into the file's bytes.
struct Patch {
  std::string version;
  std::vector<PatchBlock> blocks;
};

// Throws Error with the reason alone.
Patch parse_patch(Bytes file, const Version& chip);

// See ChipFamily::find_firmware.
std::optional<Firmware> find_firmware(const ChipIdentity& chip,
                                      const std::optional<std::string>& file, std::string& warning);

}  // namespace usbeth::drivers::r8152
