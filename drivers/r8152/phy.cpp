#include "r8152/bring_up.hpp"

#include "common/mii.hpp"
#include "r8152/await.hpp"

namespace usbeth::drivers::r8152 {
namespace {

using namespace std::chrono_literals;

void switch_eee(Registers& r, const Version& version, bool on) {
  r.change(MAC_EEE, 0x0003, on ? 0x0003 : 0);
  r.change(PHY_EEE, 0x0010, on ? 0x0010 : 0);
  r.write(EEE_ADVERTISEMENT, mii::offer_for({.eee = on}).eee);
  if (version.top_mbit == 2500) r.change(EEE_2500, 0x0001, on ? 0x0001 : 0);
}

void keep_awake(ControlPipe& pipe, Registers& r) {
  r.clear(PHY_SLEEP, SLEEP_ALDPS);
  await(pipe, 40ms, "wake its PHY", [&] { return r.has(ALDPS_STATE, 0x0100); });
}

void advertise(Registers& r, const Version& version, UsbSpeed usb, const ChipOptions& options) {
  const mii::Offer offer = mii::offer_for(options.link);
  constexpr std::uint32_t pause = mii::ANAR_PAUSE | mii::ANAR_ASYMMETRIC_PAUSE;
  r.change(mii_register(mii::ANAR), mii::ANAR_10_100 | pause,
           offer.anar | (options.flow_control ? pause : 0));
  r.change(mii_register(mii::GBCR), mii::GBCR_HALF | mii::GBCR_FULL, offer.gbcr);
  if (version.top_mbit != 2500) return;  // the others lack that register
  const unsigned modes = modes_offered(options.link, link_modes_up_to(version.top_mbit_at(usb)));
  r.change(ADVERTISEMENT_2500, OFFER_2500, (modes & mode_2500) != 0 ? OFFER_2500 : 0);
}

}  // namespace

std::uint32_t settle_phy(ControlPipe& pipe, Registers& r) {
  await(pipe, 10s, "load its stored settings", [&] { return r.has(BOOT_STATE, 0x0002); });
  std::uint32_t state = 0;
  await(pipe, 10s, "settle its PHY", [&] {
    state = r.read(PHY_STATE) & 7;
    return state == PHY_EXTERNAL_INIT || state == PHY_ON || state == PHY_POWERED_DOWN;
  });
  return state;
}

void power_phy(ControlPipe& pipe, Registers& r, const Version& /*version*/) {
  const Register control = mii_register(mii::BMCR);
  if (r.has(control, mii::BMCR_POWER_DOWN)) r.clear(control, mii::BMCR_POWER_DOWN);
  await(pipe, 10s, "power its PHY", [&] { return (r.read(PHY_STATE) & 7) == PHY_ON; });
}

void start_phy(ControlPipe& pipe, Registers& r, const Version& version,
               const ChipOptions& options) {
  const bool patch_first = version.revision->patch_before_phy_wakes;
  if (options.firmware && patch_first) load_patch(pipe, r, version, *options.firmware);
  keep_awake(pipe, r);
  switch_eee(r, version, false);
  if (options.firmware && !patch_first) load_patch(pipe, r, version, *options.firmware);
  version.revision->tune_phy(pipe, r, version);

  if (options.link.eee) switch_eee(r, version, true);
  advertise(r, version, pipe.device().speed, options);
  const Register control = mii_register(mii::BMCR);
  r.write(control, mii::BMCR_RESET | mii::BMCR_NEGOTIATE | mii::BMCR_RESTART);
  await(pipe, 1s, "reset its PHY", [&] { return !r.has(control, mii::BMCR_RESET); });
  keep_awake(pipe, r);
  if (const mii::Offer offer = mii::offer_for(options.link); offer.forced())
    r.write(control, offer.bmcr);
}

void withdraw_link_options(Registers& r, const Version& version, UsbSpeed usb) {
  switch_eee(r, version, false);
  advertise(r, version, usb, {});
  r.write(mii_register(mii::BMCR), mii::offer_for({}).bmcr);
}

bool stop_phy_processor(ControlPipe& pipe, Registers& r) {
  r.set(PATCH_REQUEST, 0x0010);
  if (wait_until(pipe, 5s, [&] { return r.has(PATCH_GRANT, 0x0040); })) return true;
  r.clear(PATCH_REQUEST, 0x0010);
  return false;
}

void restart_phy_processor(ControlPipe& pipe, Registers& r) {
  r.clear(PATCH_REQUEST, 0x0010);
  await(pipe, 5s, "restart its patched PHY", [&] { return !r.has(PATCH_GRANT, 0x0040); });
}

}  // namespace usbeth::drivers::r8152
