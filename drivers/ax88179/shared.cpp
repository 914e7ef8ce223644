#include "ax88179/shared.hpp"

#include <algorithm>

#include "common/mii.hpp"

namespace usbeth::drivers::ax88179 {

bool is_blank(const MacAddress& mac) {
  return !is_assignable(mac) || (mac[0] | mac[1] | mac[2]) == 0 ||
         mac == MacAddress{0x00, 0x0e, 0xc6, 0x81, 0x79, 0x01} ||
         mac == MacAddress{0x00, 0x0e, 0xc6, 0x81, 0x78, 0x01};
}

unsigned receiver_for(const MacSettings& settings) {
  return RXCTL_START | RXCTL_BROADCAST | RXCTL_ALL_MULTICAST |
         (settings.promiscuous ? RXCTL_PROMISCUOUS : 0U);
}

void advertise_eee(Registers& registers, bool on) {
  registers.write_mmd(MMD_NEGOTIATION, EEE_ADVERTISEMENT, mii::offer_for({.eee = on}).eee);
}

void negotiate(Registers& registers, const ChipOptions& options) {
  const mii::Offer offer = mii::offer_for(options.link);
  registers.write_phy(
      mii::ANAR, mii::ANAR_ETHERNET | offer.anar | (options.flow_control ? mii::ANAR_PAUSE : 0U));
  registers.write_phy(mii::GBCR, offer.gbcr);
  registers.write_phy(mii::BMCR, offer.bmcr);
}

void withdraw_link_options(Registers& registers, const ChipOptions& options) {
  if (options.link != LinkOptions{} || !options.flow_control) negotiate(registers, {});
}

void ReceiveFifo::note_empty(Registers& registers) {
  // The most so far, because frames can outlast a restart of the MAC.
  if_known([&] { free_when_empty_ = std::max(free_when_empty_, registers.read16(RX_FREE)); });
}

bool ReceiveFifo::holds_frames(Registers& registers) const {
  return free_when_empty_ != 0 && registers.read16(RX_FREE) < free_when_empty_;
}

void keep_receiving(Registers& registers, unsigned medium) {
  if ((registers.read16(MEDIUM) & MEDIUM_RECEIVE) != 0) return;
  log::debug("the chip has turned its receiver off; turning it on again");
  registers.write16(MEDIUM, medium | MEDIUM_RECEIVE);
}

}  // namespace usbeth::drivers::ax88179
