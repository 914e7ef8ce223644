// The RTL8153's PHY registers, and the SRAM behind two of them. Patches are stored, not run.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>

#include "emu/core.hpp"
#include "emu/rtl8153/wait.hpp"

namespace usbeth::emu::rtl8153 {

class PhySpace {
 public:
  static constexpr std::uint16_t mii_control = 0xa400;
  static constexpr std::uint16_t state = 0xa420;
  static constexpr std::uint16_t adc_setup = 0xbc06;

  // Powers the PHY, which negotiates before any driver comes.
  explicit PhySpace(Core& core);

  std::uint16_t read(std::uint16_t address);
  void write(std::uint16_t address, std::uint16_t value);
  // In ALDPS, its sleep while there is no link.
  bool dozes();
  void describe(ChipState& chip) const;

 private:
  bool patch_requested();
  void write_sram(std::uint16_t address, std::uint16_t value);
  void end_handshake();

  Core& core_;
  std::map<std::uint16_t, std::uint16_t> registers_;
  std::map<std::uint16_t, std::uint16_t> sram_;
  Wait reset_{std::chrono::milliseconds(500)};  // the limit of IEEE 802.3
  Wait handshake_{std::chrono::seconds(5)};
  bool grant_was_seen_ = false;
  PhyPatch pending_;  // since the patch request
  PhyPatch patch_;
};

}  // namespace usbeth::emu::rtl8153
