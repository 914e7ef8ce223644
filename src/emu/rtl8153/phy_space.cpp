#include "emu/rtl8153/phy_space.hpp"

namespace usbeth::emu::rtl8153 {
namespace {

constexpr std::uint16_t mii_reset = 0x8000;
constexpr std::uint16_t power_saving = 0xa430;
constexpr std::uint16_t sram_address = 0xa436;
constexpr std::uint16_t sram_data = 0xa438;
constexpr std::uint16_t first_hold = 0xa466;
constexpr std::uint16_t second_hold = 0xa468;
constexpr std::uint16_t eee_ability = 0xa5c4;
constexpr std::uint16_t eee_advertisement = 0xa5d0;
constexpr std::uint16_t multigig_control = 0xa5d4;
constexpr std::uint16_t offer_2500 = 0x0080;
constexpr std::uint16_t multigig_status = 0xa5d6;
constexpr std::uint16_t multigig_eee = 0xa6d4;
constexpr std::uint16_t patch_status = 0xb800;
constexpr std::uint16_t patch_request = 0xb820;
constexpr std::uint16_t request_bit = 0x0010;
constexpr std::uint16_t code_mode_bit = 0x0080;
constexpr std::uint16_t sram_patch_version = 0x801e;

// Past the standard registers if the address is not one of them.
unsigned mii_number(std::uint16_t address) {
  return (address - unsigned{PhySpace::mii_control}) / 2;
}

}  // namespace

PhySpace::PhySpace(Core& core, const Revision& revision)
    : core_(core), revision_(revision), registers_{{eee_advertisement, 0x0006}} {
  core.phy.power_on(core.now, revision.phy_id, 0x01e1);
  if (core.traits.top_link >= 2500) store(multigig_eee, 0x0001);
  if (core.traits.phy_held) {
    store(first_hold, revision.phy_hold.first);
    store(second_hold, revision.phy_hold.second);
  }
}

std::uint16_t PhySpace::get(std::uint16_t address) const {
  const auto found = registers_.find(address);
  return found == registers_.end() ? 0 : found->second;
}

bool PhySpace::patch_requested() const { return (get(patch_request) & request_bit) != 0; }

bool PhySpace::is_held() const {
  return !is_class_mode_ && ((get(first_hold) & revision_.phy_hold.first) != 0 ||
                             (get(second_hold) & revision_.phy_hold.second) != 0);
}

bool PhySpace::dozes() const { return (get(power_saving) & 0x0004) != 0 && !core_.phy.link().up(); }

void PhySpace::check_access(std::uint16_t address) {
  if (address == multigig_control && revision_.has(feature::no_multigig)) {
    core_.reporter.violate(ViolationKind::reserved_register,
                           "PHY 0xa5d4 was touched on a chip that has no 2.5 Gbit/s");
  }
}

std::uint16_t PhySpace::read(std::uint16_t address) {
  check_access(address);
  if (address == mii_control) {
    reset_.poll();
    if (reset_.lasts(core_.now)) return core_.phy.read(Phy::control_register) | mii_reset;
  }
  if (mii_number(address) < Phy::register_count) return core_.phy.read(mii_number(address));
  switch (address) {
    case state:
      return is_held() ? 2 : core_.phy.awake() ? state_on : 5;
    case sram_data:
      return sram_[get(sram_address)];
    case eee_ability:
      return 0x0006;
    case multigig_status:
      return core_.phy.partner_offers(2500) ? 0x0020 : 0;
    case patch_status:
      handshake_.poll();
      grant_was_seen_ = patch_requested() && !handshake_.lasts(core_.now);
      return patch_requested() != handshake_.lasts(core_.now) ? 0x0040 : 0;
    default:
      return get(address);
  }
}

void PhySpace::write(std::uint16_t address, std::uint16_t value) {
  check_access(address);
  if (address == sram_data) return write_sram(value);
  if (address == sram_address) {
    log_.address_was_set();
  } else {
    core_.reporter.wrote({"phy", address, 2, value});
  }
  if (address == mii_control && (value & mii_reset) != 0) reset_.start(core_.now);
  if (address == patch_request) write_patch_request(value);
  store(address, value);
}

void PhySpace::replay(std::uint16_t address, std::uint16_t value) {
  if (address != sram_data) return store(address, value);
  sram_[get(sram_address)] = value;
}

void PhySpace::store(std::uint16_t address, std::uint16_t value) {
  if (mii_number(address) < Phy::register_count) {
    return core_.phy.write(core_.now, mii_number(address), value);
  }
  registers_[address] = value;
  core_.phy.offer_2500((get(multigig_control) & offer_2500) != 0);
  core_.phy.hold(core_.now, is_held());
}

void PhySpace::set_class_mode(bool is_class) {
  is_class_mode_ = is_class;
  core_.phy.hold(core_.now, is_held());
  if (!is_class || core_.traits.top_link < 2500 || core_.options.usb != UsbSpeed::super ||
      (get(multigig_control) & offer_2500) != 0) {
    return;
  }
  store(multigig_control, get(multigig_control) | offer_2500);
  core_.phy.restart(core_.now);
}

void PhySpace::write_patch_request(std::uint16_t value) {
  const unsigned changed = get(patch_request) ^ value;
  if ((changed & request_bit) != 0) handshake_.start(core_.now);
  if ((value & request_bit) == 0) {
    grant_was_seen_ = false;
    log_.end_handshake();
  } else if ((changed & code_mode_bit) != 0) {
    log_.add_in_handshake(patch_request, value);
  }
}

void PhySpace::write_sram(std::uint16_t value) {
  const std::uint16_t address = get(sram_address);
  core_.reporter.wrote({"sram", address, 2, value});
  if (address == PhyPatchLog::code_port && (!may_be_patched() || !log_.is_unlocked())) {
    core_.reporter.violate(ViolationKind::bad_patch,
                           "PHY code was written before the patch request was granted (PHY 0xb800) "
                           "and SRAM 0xb82e was set");
  }
  if (patch_requested()) {
    log_.add_in_handshake(address, value);
  } else {
    log_.add_outside(address, value);
  }
  sram_[address] = value;
}

void PhySpace::describe(ChipState& chip) const {
  chip.eee_advertisement = get(eee_advertisement);
  chip.multigig_control = get(multigig_control);
  chip.multigig_eee_advertisement = get(multigig_eee);
  if (const auto found = sram_.find(sram_patch_version); found != sram_.end()) {
    chip.phy_patch_version = found->second;
  }
  log_.describe(chip);
}

}  // namespace usbeth::emu::rtl8153
