#include "emu/phy.hpp"

#include <utility>

namespace usbeth::emu {
namespace {
namespace mii {

constexpr unsigned bmcr = Phy::control_register;
constexpr std::uint16_t reset = 0x8000;
constexpr std::uint16_t force_100 = 0x2000;
constexpr std::uint16_t negotiate = 0x1000;
constexpr std::uint16_t power_down = 0x0800;
constexpr std::uint16_t renegotiate = 0x0200;
constexpr std::uint16_t force_full = 0x0100;
constexpr std::uint16_t force_1000 = 0x0040;

constexpr unsigned bmsr = 1;
constexpr std::uint16_t abilities = 0x7949;
constexpr std::uint16_t negotiated = 0x0020;
constexpr std::uint16_t link_up = 0x0004;

constexpr unsigned id_high = 2;
constexpr unsigned id_low = 3;

constexpr unsigned advertise = 4;
constexpr std::uint16_t half_10 = 0x0020;
constexpr std::uint16_t full_10 = 0x0040;
constexpr std::uint16_t half_100 = 0x0080;
constexpr std::uint16_t full_100 = 0x0100;
constexpr std::uint16_t pause = 0x0400;

constexpr unsigned gigabit_control = 9;
constexpr std::uint16_t full_1000 = 0x0200;
constexpr unsigned gigabit_status = 10;
constexpr unsigned extended_status = 15;

}  // namespace mii
}  // namespace

void Phy::power_on(TimePoint now, std::uint32_t id, std::uint16_t advertisement) {
  registers_ = {};
  registers_[mii::bmcr] = mii::negotiate | mii::force_full | mii::force_1000;
  registers_[mii::id_high] = static_cast<std::uint16_t>(id >> 16);
  registers_[mii::id_low] = static_cast<std::uint16_t>(id);
  registers_[mii::advertise] = advertisement;
  registers_[mii::gigabit_control] = mii::full_1000;
  registers_[mii::extended_status] = 0x2000;
  powered_ = true;
  restart(now);
}

void Phy::power_off() {
  powered_ = false;
  drop_link();
}

void Phy::sleep() {
  registers_[mii::bmcr] |= mii::power_down;
  drop_link();
}

bool Phy::awake() const { return powered_ && (registers_[mii::bmcr] & mii::power_down) == 0; }

void Phy::set_partner(TimePoint now, unsigned speed) {
  partner_speed_ = speed;
  restart(now);
}

bool Phy::partner_offers(unsigned speed) const {
  return (status() & mii::negotiated) != 0 && partner_speed_ >= speed;
}

void Phy::hold(TimePoint now, bool held) {
  if (std::exchange(held_, held) != held) restart(now);
}

std::uint16_t Phy::status() const {
  if (!powered_) return 0;
  if (!link_.up()) return mii::abilities;
  const bool negotiated = (registers_[mii::bmcr] & mii::negotiate) != 0;
  return mii::abilities | mii::link_up | (negotiated ? mii::negotiated : 0);
}

void Phy::describe(ChipState& state) const {
  state.speed = link_.speed;
  state.full_duplex = link_.full_duplex;
  if (!powered_) return;
  state.control = registers_[mii::bmcr];
  state.advertisement = registers_[mii::advertise];
  state.gigabit_control = registers_[mii::gigabit_control];
  state.forced = (state.control & mii::negotiate) == 0;
  state.offers_pause = (state.advertisement & mii::pause) != 0;
}

std::uint16_t Phy::read(unsigned number) {
  if (!powered_) return 0;
  const bool negotiated = (status() & mii::negotiated) != 0;
  switch (number) {
    case mii::bmsr:
      if (!std::exchange(link_was_lost_, false)) return status();
      return static_cast<std::uint16_t>(status() & ~mii::link_up);
    case partner_register:
      if (!negotiated) return 0;
      return partner_speed_ == 10 ? 0xcc61 : 0xcde1;
    case mii::gigabit_status:
      return partner_offers(1000) ? 0x3800 : 0;
    default:
      return registers_.at(number);
  }
}

void Phy::write(TimePoint now, unsigned number, std::uint16_t value) {
  if (!powered_) return;
  if (number == mii::advertise || number == mii::gigabit_control) registers_[number] = value;
  if (number != mii::bmcr) return;

  // A reset keeps the advertisement: Linux writes it only beforehand.
  constexpr std::uint16_t self_clearing = mii::reset | mii::renegotiate;
  const std::uint16_t mode_bits = (value & mii::negotiate) != 0
                                      ? mii::negotiate | mii::power_down
                                      : static_cast<std::uint16_t>(~self_clearing);
  const bool new_mode = ((value ^ registers_[mii::bmcr]) & mode_bits) != 0;
  registers_[mii::bmcr] = static_cast<std::uint16_t>(value & ~self_clearing);
  if (new_mode || (value & self_clearing) != 0) restart(now);
}

void Phy::advance(TimePoint now) {
  if (!settles_at_ || now < *settles_at_) return;
  settles_at_.reset();
  link_ = outcome_;
}

void Phy::drop_link() {
  link_was_lost_ = link_was_lost_ || link_.up();
  link_ = {};
  settles_at_.reset();
}

void Phy::restart(TimePoint now) {
  drop_link();
  if (!awake() || held_ || partner_speed_ == 0) return;
  // Resolved now, because a later advertisement takes effect only at the next restart.
  outcome_ = resolve();
  settles_at_ = now + negotiation_time_;
}

Link Phy::resolve() const {
  const std::uint16_t control = registers_[mii::bmcr];
  if ((control & mii::negotiate) == 0) {
    const unsigned speed = (control & mii::force_100) != 0 ? 100 : 10;
    // Gigabit cannot be forced.
    if ((control & mii::force_1000) != 0 || speed > partner_speed_) return {};
    return {speed, (control & mii::force_full) != 0, false};
  }

  const auto offers = [&](std::uint16_t bit) { return (registers_[mii::advertise] & bit) != 0; };
  const bool pause = offers(mii::pause);
  if (partner_speed_ >= 2500 && offers_2500_) return {2500, true, pause};
  if (partner_speed_ >= 1000 && (registers_[mii::gigabit_control] & mii::full_1000) != 0) {
    return {1000, true, pause};
  }
  if (partner_speed_ >= 100 && offers(mii::full_100)) return {100, true, pause};
  if (partner_speed_ >= 100 && offers(mii::half_100)) return {100, false, false};
  if (offers(mii::full_10)) return {10, true, pause};
  if (offers(mii::half_10)) return {10, false, false};
  return {};
}

}  // namespace usbeth::emu
