// Realtek's PHY registers, and the SRAM behind two of them. Patches are stored, not run.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>

#include "emu/core.hpp"
#include "emu/rtl8153/phy_patch_log.hpp"
#include "emu/rtl8153/revisions.hpp"
#include "emu/rtl8153/wait.hpp"

namespace usbeth::emu::rtl8153 {

class PhySpace {
 public:
  static constexpr std::uint16_t mii_control = 0xa400;
  static constexpr std::uint16_t state = 0xa420;
  static constexpr std::uint16_t state_on = 3;
  static constexpr std::uint16_t adc_setup = 0xbc06;

  // Powers the PHY, which negotiates before any driver comes.
  PhySpace(Core& core, const Revision& revision);

  std::uint16_t read(std::uint16_t address);
  void write(std::uint16_t address, std::uint16_t value);
  // A write that the chip makes itself, from a patch's script.
  void replay(std::uint16_t address, std::uint16_t value);
  // In a class configuration the chip's own firmware looks after the PHY.
  void set_class_mode(bool is_class);

  // In ALDPS, its sleep while there is no link.
  bool dozes() const;
  // The host has seen its patch request granted, or the PHY does not run yet.
  bool may_be_patched() const { return grant_was_seen_ || is_held(); }
  void describe(ChipState& chip) const;

 private:
  std::uint16_t get(std::uint16_t address) const;
  bool patch_requested() const;
  bool is_held() const;
  void check_access(std::uint16_t address);
  void store(std::uint16_t address, std::uint16_t value);
  void write_sram(std::uint16_t value);
  void write_patch_request(std::uint16_t value);

  Core& core_;
  const Revision& revision_;
  std::map<std::uint16_t, std::uint16_t> registers_;
  std::map<std::uint16_t, std::uint16_t> sram_;
  Wait reset_{std::chrono::milliseconds(500)};  // the limit of IEEE 802.3
  Wait handshake_{std::chrono::seconds(5)};
  bool grant_was_seen_ = false;
  bool is_class_mode_ = false;
  PhyPatchLog log_;
};

}  // namespace usbeth::emu::rtl8153
