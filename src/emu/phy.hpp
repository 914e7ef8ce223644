// A PHY's standard registers (IEEE 802.3 clause 22), its cable and its link partner. The
// partner offers every mode up to its best speed, and PAUSE.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>

#include "emu/chip_state.hpp"
#include "usbeth/event_loop.hpp"

namespace usbeth::emu {

struct Link {
  unsigned speed = 0;  // in Mbit/s; 0 is down
  bool full_duplex = false;
  bool pause = false;

  bool up() const { return speed != 0; }
  bool operator==(const Link&) const = default;
};

class Phy {
 public:
  static constexpr unsigned register_count = 16;
  static constexpr unsigned control_register = 0;
  static constexpr unsigned partner_register = 5;

  void set_negotiation_time(Duration time) { negotiation_time_ = time; }
  // Starts from the default registers and negotiates.
  void power_on(TimePoint now, std::uint32_t id, std::uint16_t advertisement);
  void power_off();
  // Sets the power-down bit of its control register.
  void sleep();
  bool powered() const { return powered_; }
  // Powered, and not put to sleep through its control register.
  bool awake() const;

  // The partner's best speed, or 0 to pull the cable.
  void set_partner(TimePoint now, unsigned speed);
  // As its negotiation told us.
  bool partner_offers(unsigned speed) const;

  // Makers have registers of their own for these. An offer counts from the next negotiation, and
  // a PHY that is held makes no link.
  void offer_2500(bool offered) { offers_2500_ = offered; }
  void hold(TimePoint now, bool held);
  // Drops the link and negotiates again.
  void restart(TimePoint now);

  std::uint16_t read(unsigned number);
  void write(TimePoint now, unsigned number, std::uint16_t value);
  // The status register as it is now, without the latch.
  std::uint16_t status() const;
  // Fills in what the standard registers say.
  void describe(ChipState& state) const;

  void advance(TimePoint now);
  std::optional<TimePoint> deadline() const { return settles_at_; }
  const Link& link() const { return link_; }

 private:
  void drop_link();
  Link resolve() const;

  std::array<std::uint16_t, register_count> registers_{};
  // Real chips take seconds. This still outlasts the longest interval between link reports, so
  // that a driver sees the link go down.
  Duration negotiation_time_ = std::chrono::milliseconds(150);
  std::optional<TimePoint> settles_at_;
  Link link_;
  Link outcome_;
  unsigned partner_speed_ = 0;
  bool powered_ = false;
  bool offers_2500_ = false;
  bool held_ = false;
  bool link_was_lost_ = false;
};

}  // namespace usbeth::emu
