#include "emu/rtl8153/phy_space.hpp"

#include <algorithm>

namespace usbeth::emu::rtl8153 {
namespace {

constexpr std::uint16_t mii_reset = 0x8000;
constexpr std::uint16_t power_saving = 0xa430;
constexpr std::uint16_t sram_address = 0xa436;
constexpr std::uint16_t sram_data = 0xa438;
constexpr std::uint16_t eee_ability = 0xa5c4;
constexpr std::uint16_t eee_advertisement = 0xa5d0;
constexpr std::uint16_t patch_status = 0xb800;
constexpr std::uint16_t patch_request = 0xb820;
constexpr std::uint16_t sram_code_port = 0xa014;
constexpr PhyPatch::value_type sram_unlock{0xb82e, 1};

// Past the standard registers if the address is not one of them.
unsigned mii_number(std::uint16_t address) {
  return (address - unsigned{PhySpace::mii_control}) / 2;
}

}  // namespace

PhySpace::PhySpace(Core& core) : core_(core), registers_{{eee_advertisement, 0x0006}} {
  core.phy.power_on(core.now, 0x001cc800, 0x01e1);
}

std::uint16_t PhySpace::read(std::uint16_t address) {
  if (address == mii_control) {
    reset_.poll();
    if (reset_.lasts(core_.now)) return core_.phy.read(Phy::control_register) | mii_reset;
  }
  if (mii_number(address) < Phy::register_count) return core_.phy.read(mii_number(address));
  switch (address) {
    case state:
      return core_.phy.awake() ? 3 : 5;
    case sram_data:
      return sram_[registers_[sram_address]];
    case eee_ability:
      return 0x0006;
    case patch_status:
      handshake_.poll();
      grant_was_seen_ = patch_requested() && !handshake_.lasts(core_.now);
      return patch_requested() != handshake_.lasts(core_.now) ? 0x0040 : 0;
    default:
      return registers_[address];
  }
}

void PhySpace::write(std::uint16_t address, std::uint16_t value) {
  if (address == sram_data) return write_sram(registers_[sram_address], value);
  if (address != sram_address) core_.reporter.wrote({"phy", address, 2, value});
  if (address == mii_control && (value & mii_reset) != 0) reset_.start(core_.now);
  const bool was_requested = patch_requested();
  if (mii_number(address) < Phy::register_count) {
    core_.phy.write(core_.now, mii_number(address), value);
  } else {
    registers_[address] = value;
  }
  if (was_requested == patch_requested()) return;
  handshake_.start(core_.now);
  if (was_requested) end_handshake();
}

bool PhySpace::dozes() {
  return (registers_[power_saving] & 0x0004) != 0 && !core_.phy.link().up();
}

bool PhySpace::patch_requested() { return (registers_[patch_request] & 0x0010) != 0; }

void PhySpace::write_sram(std::uint16_t address, std::uint16_t value) {
  constexpr std::size_t longest_patch = 65536;
  core_.reporter.wrote({"sram", address, 2, value});
  if (address == sram_code_port &&
      (!grant_was_seen_ || std::ranges::find(pending_, sram_unlock) == pending_.end())) {
    core_.reporter.violate(ViolationKind::bad_patch,
                           "PHY code was written before the patch request was granted (PHY 0xb800) "
                           "and SRAM 0xb82e was set");
  }
  if (patch_requested() && pending_.size() < longest_patch) pending_.emplace_back(address, value);
  sram_[address] = value;
}

// Drivers also ask for the handshake merely to tune the PHY.
void PhySpace::end_handshake() {
  if (std::ranges::count(pending_, sram_code_port, &PhyPatch::value_type::first) != 0) {
    patch_ = pending_;
  }
  pending_.clear();
  grant_was_seen_ = false;
}

void PhySpace::describe(ChipState& chip) const {
  chip.eee_advertisement = registers_.at(eee_advertisement);
  chip.phy_patch = patch_;
}

}  // namespace usbeth::emu::rtl8153
