// What differs between Realtek's chips, apart from the values of their bring-up.
#pragma once

#include <cstddef>
#include <cstdint>

#include "emu/rtl8153/registers.hpp"

namespace usbeth::emu::rtl8153 {

// The chips whose bring-up is known, one bit each.
namespace chip {
constexpr unsigned a1 = 0x01;  // the RTL8153A's four steps
constexpr unsigned a2 = 0x02;
constexpr unsigned a3 = 0x04;
constexpr unsigned a4 = 0x08;
constexpr unsigned a = a1 | a2 | a3 | a4;
constexpr unsigned b = 0x10;
constexpr unsigned c = 0x20;
constexpr unsigned r8153 = a | b | c;
constexpr unsigned r8156a = 0x40;
constexpr unsigned r8156b = 0x80;
constexpr unsigned r8156 = r8156a | r8156b;
constexpr unsigned any = r8153 | r8156;
}  // namespace chip

// When new aggregation settings take effect.
enum class Apply {
  never,       // the RTL8152's are not known
  at_once,     // and they have the RTL8153A's registers and units
  gate_shut,   // on a write to USB 0xd437 while the receive gate is shut
  rx_enabled,  // the same, and the receiver must be enabled
};

namespace feature {
constexpr unsigned adc_setup = 0x001;        // PHY 0xbc06 must be written
constexpr unsigned buffer_list = 0x002;      // which must be rebuilt after out-of-band mode
constexpr unsigned pause_levels = 0x004;     // PLA 0xc0a6 and 0xc0aa
constexpr unsigned sticky_pause = 0x008;     // see flow_control.hpp
constexpr unsigned reset_by_buffer = 0x010;  // the MAC's reset bit does nothing
constexpr unsigned ncm = 0x020;              // the RTL8156's three configurations
constexpr unsigned flash = 0x040;            // may load a PHY patch by itself
constexpr unsigned script = 0x080;           // see patch_script.hpp
constexpr unsigned no_multigig = 0x100;      // PHY 0xa5d4 must be left alone
}  // namespace feature

struct PatchLayout {
  std::size_t pla_breakpoints = 0;
  Address usb_code = 0;
  std::size_t usb_breakpoints = 0;
};

// The bits of PHY 0xa466 and 0xa468 that keep the PHY in its external initialisation.
struct PhyHold {
  std::uint16_t first = 0;
  std::uint16_t second = 0;
};

struct Revision {
  std::uint16_t version = 0;
  unsigned chip = 0;  // with 0, only the steps that start traffic are asked for
  Apply apply = Apply::gate_shut;
  Field strip_tag;
  PatchLayout patches;
  unsigned features = 0;
  std::uint32_t phy_id = 0x001cc800;
  PhyHold phy_hold{};
  // With FCS. Linux sends such frames while PLA 0xe615 says 12,288 bytes.
  std::size_t largest_frame = 0;

  bool has(unsigned feature) const { return (features & feature) != 0; }
};

const Revision& revision_of(std::uint16_t version);

}  // namespace usbeth::emu::rtl8153
