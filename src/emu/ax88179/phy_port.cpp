#include "emu/ax88179/phy_port.hpp"

namespace usbeth::emu::ax88179 {
namespace {

constexpr std::uint16_t mmd_control = 0x0d;
constexpr std::uint16_t mmd_data = 0x0e;
constexpr std::uint16_t link_summary = 0x11;
constexpr std::uint16_t extension_select = 0x1e;
constexpr std::uint16_t page_select = 0x1f;
constexpr std::uint16_t extension_page = 7;

constexpr std::uint32_t mmd_key(std::uint32_t device, std::uint16_t number) {
  return device << 16 | number;
}

std::uint16_t summarise(const Link& link) {
  // Never 0, which Linux takes for a PHY that is off.
  if (!link.up()) return 0x0040;
  const unsigned speed = link.speed == 1000 ? 0x8000 : link.speed == 100 ? 0x4000 : 0;
  return static_cast<std::uint16_t>(speed | (link.full_duplex ? 0x2000 : 0) | 0x0d02);
}

}  // namespace

void PhyPort::set_power(bool on) {
  if (on == core_.phy.powered()) return;
  if (!on) {
    core_.phy.power_off();
    return;
  }
  core_.phy.power_on(core_.now, 0x001cc915, 0x05e1);
  page_ = mmd_control_ = mmd_register_ = 0;
  paged_.clear();
  // EEE at 100 and 1000 Mbit/s: able, and advertised.
  mmd_ = {{mmd_key(3, 20), 0x0006}, {mmd_key(7, 60), 0x0006}};
}

std::uint16_t PhyPort::read(std::uint16_t number) {
  if (!core_.phy.powered()) return 0;
  if (is_standard(number)) return core_.phy.read(number);
  if (page_ == 0 && number == link_summary) {
    return summarise(core_.now < hidden_until_ ? Link{} : core_.phy.link());
  }
  return storage(number);
}

void PhyPort::write(std::uint16_t number, std::uint16_t value) {
  if (!core_.phy.powered()) return;
  if (is_standard(number)) {
    core_.phy.write(core_.now, number, value);
  } else {
    storage(number) = value;
  }
}

std::uint16_t PhyPort::read_mmd(std::uint16_t device, std::uint16_t number) {
  return core_.phy.powered() ? mmd_[mmd_key(device, number)] : 0;
}

void PhyPort::write_mmd(std::uint16_t device, std::uint16_t number, std::uint16_t value) {
  if (core_.phy.powered()) mmd_[mmd_key(device, number)] = value;
}

std::uint16_t PhyPort::eee_advertisement() const {
  return core_.phy.powered() ? mmd_.at(mmd_key(7, 60)) : 0;
}

void PhyPort::offer_eee(bool on) { mmd_[mmd_key(7, 60)] = on ? 0x0006 : 0; }

bool PhyPort::is_standard(std::uint16_t number) const {
  return page_ == 0 && number < Phy::register_count && number != mmd_control && number != mmd_data;
}

std::uint16_t& PhyPort::storage(std::uint16_t number) {
  if (number == page_select) return page_;
  if (page_ == 0 && number == mmd_control) return mmd_control_;
  if (page_ == 0 && number == mmd_data) {
    const bool addressing = (mmd_control_ & 0xc000) == 0;
    return addressing ? mmd_register_ : mmd_[mmd_key(mmd_control_ & 0x1fU, mmd_register_)];
  }
  const std::uint64_t page = std::uint64_t{page_} << 32;
  const bool extended = page_ == extension_page && number != extension_select;
  const std::uint64_t extension = extended ? paged_[page | extension_select] : 0;
  return paged_[page | extension << 16 | number];
}

}  // namespace usbeth::emu::ax88179
