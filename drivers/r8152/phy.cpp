#include "r8152/bring_up.hpp"

#include "common/mii.hpp"
#include "r8152/await.hpp"

namespace usbeth::drivers::r8152 {
namespace {

using namespace std::chrono_literals;

void tune_phy_a(Registers& r, const Version& version) {
  if (version.code == A1) r.clear(PHY_EEE, 0x0040);  // the centre tap's short
  // Clock, bias and regulator; then impedance, filter and 10M amplitude. Their fields are unknown.
  r.set(PHY_SLEEP, 0x8001);
  r.set(PHY_BIAS, 0x0080);
  r.set(PHY_POWER, 0x0040);
  r.write({Space::sram, 0x8084}, 0x0b13);
  r.write({Space::sram, 0x8012}, 0xf70f);
  r.write({Space::sram, 0x8080}, 0x00af);
  r.write({Space::sram, 0x8082}, 0x0208);
}

void tune_phy_b(Registers& r) {
  // Resistor tuning and gain control.
  r.set({Space::sram, 0x8011}, 0x0800);
  r.set({Space::phy, 0xa42c}, 0x0002);

  // The factory's ADC offset has 17 bits, of which the PHY does not take bit 3.
  r.write(EFUSE_COMMAND, 0x807d);
  const std::uint32_t top = r.read(EFUSE_COMMAND) >> 7 & 1;
  const std::uint32_t stored = top << 16 | r.read(EFUSE_DATA);
  const std::uint32_t offset = stored >> 4 << 3 | (stored & 7);
  if (offset != 0xffff) r.write(ADC_OFFSET, offset);

  if (const std::uint32_t count = r.read(SLOW_CLOCK_COUNT) & 0x3fff; count != 0) {
    r.change(LINK_PULSE_TIMER, 0x0fff, 16'000'000 / count & 0x0fff);
  }
  r.set(PHY_POWER, 0x0040);
}

void switch_eee(Registers& r, bool on) {
  r.change(MAC_EEE, 0x0003, on ? 0x0003 : 0);
  r.change(PHY_EEE, 0x0010, on ? 0x0010 : 0);
  r.write(EEE_ADVERTISEMENT, mii::offer_for({.eee = on}).eee);
}

void keep_awake(ControlPipe& pipe, Registers& r) {
  r.clear(PHY_SLEEP, SLEEP_ALDPS);
  await(pipe, 40ms, "wake its PHY", [&] { return r.has(ALDPS_STATE, 0x0100); });
}

void advertise(Registers& r, const ChipOptions& options) {
  const mii::Offer offer = mii::offer_for(options.link);
  constexpr std::uint32_t pause = mii::ANAR_PAUSE | mii::ANAR_ASYMMETRIC_PAUSE;
  r.change(mii_register(mii::ANAR), mii::ANAR_10_100 | pause,
           offer.anar | (options.flow_control ? pause : 0));
  r.change(mii_register(mii::GBCR), mii::GBCR_HALF | mii::GBCR_FULL, offer.gbcr);
}

}  // namespace

void power_phy(ControlPipe& pipe, Registers& r, const Version& version) {
  await(pipe, 10s, "load its stored settings", [&] { return r.has(BOOT_STATE, 0x0002); });
  await(pipe, 10s, "settle its PHY", [&] {
    const std::uint32_t state = r.read(PHY_STATE) & 7;
    return state == PHY_EXTERNAL_INIT || state == PHY_ON || state == PHY_POWERED_DOWN;
  });
  if (version.is_a() && version.code != A4) r.write(ADC_CONFIG, 0x01c0);
  const Register control = mii_register(mii::BMCR);
  if (r.has(control, mii::BMCR_POWER_DOWN)) r.clear(control, mii::BMCR_POWER_DOWN);
  await(pipe, 10s, "power its PHY", [&] { return (r.read(PHY_STATE) & 7) == PHY_ON; });
}

void start_phy(ControlPipe& pipe, Registers& r, const Version& version,
               const ChipOptions& options) {
  keep_awake(pipe, r);
  switch_eee(r, false);
  if (options.firmware) load_patch(pipe, r, version, *options.firmware);

  if (version.is_a()) {
    tune_phy_a(r, version);
  } else {
    tune_phy_b(r);
  }

  if (options.link.eee) switch_eee(r, true);
  advertise(r, options);
  const Register control = mii_register(mii::BMCR);
  r.write(control, mii::BMCR_RESET | mii::BMCR_NEGOTIATE | mii::BMCR_RESTART);
  await(pipe, 1s, "reset its PHY", [&] { return !r.has(control, mii::BMCR_RESET); });
  keep_awake(pipe, r);
  if (const mii::Offer offer = mii::offer_for(options.link); offer.forced())
    r.write(control, offer.bmcr);
}

void withdraw_link_options(Registers& r) {
  switch_eee(r, false);
  advertise(r, {});
  r.write(mii_register(mii::BMCR), mii::offer_for({}).bmcr);
}

}  // namespace usbeth::drivers::r8152
