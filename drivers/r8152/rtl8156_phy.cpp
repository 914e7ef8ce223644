// The tuning of the RTL8156's PHY. Linux and Realtek agree on these values, and say nothing of
// their meaning. The BSDs get a link without them.
#include <array>
#include <initializer_list>

#include "r8152/bring_up.hpp"
#include "r8152/steps.hpp"
#include "usbeth/log.hpp"

namespace usbeth::drivers::r8152 {
namespace {

struct Tweak {
  std::uint16_t address;
  std::uint16_t value;
  std::uint16_t mask = 0xffff;
};

void tweak(Registers& r, Space space, std::initializer_list<Tweak> tweaks) {
  for (const auto& [address, value, mask] : tweaks) {
    if (mask == 0xffff) {
      r.write({space, address}, value);
    } else {
      r.change({space, address}, mask, value);
    }
  }
}

// Each takes the other's two five-bit fields, the low one as the high one.
void cross_fields(Registers& r, Register one, Register other) {
  const auto crossed = [](std::uint32_t value) {
    return (value & 0x1f) << 8 | (value >> 8 & 0x1f);
  };
  const std::uint32_t from_one = crossed(r.read(one)), from_other = crossed(r.read(other));
  r.change(one, 0x1f1f, from_other);
  r.change(other, 0x1f1f, from_one);
}

// For boards on which the cable's pairs are wired in reverse. It clears its own condition.
void swap_pairs_if_asked(Registers& r) {
  constexpr Register pair_select{Space::phy, 0xd068}, pair_value{Space::phy, 0xd06a};
  if (!r.has(LINK_PULSE_TIMER, 0x0020) || !r.has(pair_select, 0x0002)) return;
  const auto select = [&](unsigned pair) { r.change(pair_select, 0x1f, pair << 3 | 1); };
  std::array<std::uint32_t, 4> values{};
  for (unsigned pair = 0; pair < values.size(); ++pair) {
    select(pair);
    values[pair] = r.read(pair_value) & 0x07ff;
  }
  for (unsigned pair = 0; pair < values.size(); ++pair) {
    select(pair);
    r.change(pair_value, 0x07ff, values[3 - pair]);
  }
  cross_fields(r, {Space::phy, 0xbd5a}, {Space::phy, 0xbd5c});
  cross_fields(r, {Space::phy, 0xbc18}, {Space::phy, 0xbc1a});
}

void set_clocks(ControlPipe& pipe, Registers& r, std::initializer_list<Tweak> more) {
  if (!stop_phy_processor(pipe, r)) {
    log::warning("the PHY does not take the settings of its clocks; going on without them");
    return;
  }
  r.set(MAC_IDLE, 0x0001);
  r.change(PHY_BIAS, 0x3800, 0x0800);
  r.clear(PHY_SLEEP, 0x8000);
  tweak(r, Space::phy, more);
  restart_phy_processor(pipe, r);
}

void tell_mac_of_forced_speeds(Registers& r) { r.set({Space::phy, 0xa424}, 0x0008); }

void finish_tuning(Registers& r) {
  tell_mac_of_forced_speeds(r);
  r.set({Space::sram, 0x8011}, 0x8000);
  // Probably the speeds of 500 and 1250 Mbit/s, which are Realtek's own.
  r.clear({Space::phy, 0xa428}, 0x0200);
  r.clear({Space::phy, 0xa5ea}, 0x0001);
}

}  // namespace

// clang-format off
void rtl8156a::tune_phy(ControlPipe& pipe, Registers& r, const Version& version) {
  if (!version.tuned) return;
  r.set(PHY_POWER, 0x0040);
  tweak(r, Space::phy, {{0xad16, 0x03ff, 0x03ff}, {0xad32, 0x0006, 0x003f}, {0xac08, 0, 0x1100},
                        {0xacc0, 0x0002, 0x0003}, {0xad40, 0x0044, 0x00e7}, {0xac14, 0, 0x0080},
                        {0xac80, 0, 0x0300}, {0xac5e, 0x0002, 0x0007}, {0xad4c, 0x00a8},
                        {0xac5c, 0x01ff}, {0xac8a, 0x0030, 0x00f0}});
  tweak(r, Space::sram2, {{0x8157, 0x0500, 0xff00}, {0x8159, 0x0700, 0xff00}, {0x80a2, 0x0153},
                          {0x809c, 0x0153}});
  tweak(r, Space::pla, {{0xe058, 0x0056}, {0xe952, 0x0006, 0x0006}});
  tweak(r, Space::sram, {{0x8257, 0x020f}, {0x80ea, 0x7843}});
  set_clocks(pipe, r, {{0xc416, 0}, {0xc416, 0x0500}});
  r.set({Space::phy, 0xd068}, 0x2000);
  r.clear({Space::sram, 0x81a2}, 0x0100);
  tweak(r, Space::phy, {{0xb54c, 0xdb00, 0xff00}, {0xa454, 0, 0x0001}, {0xa5d4, 0x0020, 0x0020},
                        {0xad4e, 0, 0x0010}, {0xa86a, 0, 0x0001}});
  swap_pairs_if_asked(r);
  finish_tuning(r);
}

void rtl8156b::tune_phy(ControlPipe& pipe, Registers& r, const Version& version) {
  if (!version.tuned) return tell_mac_of_forced_speeds(r);
  r.set(PHY_POWER, 0x0040);
  if (version.top_mbit == 2500)
    tweak(r, Space::phy, {{0xac46, 0x0090, 0x00f0}, {0xad30, 0x0001, 0x0003}});
  tweak(r, Space::sram2, {{0x80f5, 0x760e}, {0x8107, 0x360e}, {0x8551, 0x0800, 0xff00}});
  tweak(r, Space::phy, {{0xbf00, 0xa000, 0xe000}, {0xbf46, 0x0300, 0x0f00}});
  for (std::uint16_t address = 0x8044; address <= 0x807a; address += 6)
    r.write({Space::sram, address}, 0x2417);
  r.change({Space::phy, 0xbf84}, 0xe000, 0xa000);
  set_clocks(pipe, r, {});
  finish_tuning(r);
}
// clang-format on

}  // namespace usbeth::drivers::r8152
