// Picks a patch out of the host's writes to the PHY's SRAM, most of which only tune the PHY.
#pragma once

#include <cstdint>
#include <optional>

#include "emu/chip_state.hpp"

namespace usbeth::emu::rtl8153 {

class PhyPatchLog {
 public:
  static constexpr std::uint16_t code_port = 0xa014;

  // A handshake counts if it carries code.
  void add_in_handshake(std::uint16_t address, std::uint16_t value);
  void end_handshake();
  // This handshake has set the bit that lets code in.
  bool is_unlocked() const;

  // Outside a handshake, only a patch writes several words after one address.
  void add_outside(std::uint16_t address, std::uint16_t value);
  void address_was_set();

  void describe(ChipState& chip) const;

 private:
  PhyPatch pending_;  // since the patch request
  PhyPatch patch_;
  PhyPatch data_;
  std::optional<PhyPatch::value_type> first_word_;  // since the address was set
  bool in_run_ = false;
};

}  // namespace usbeth::emu::rtl8153
