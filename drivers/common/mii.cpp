#include "common/mii.hpp"

namespace usbeth::drivers::mii {

Offer offer_for(const LinkOptions& options) {
  const unsigned modes = modes_offered(options);
  Offer offer{.anar = modes << 5 & ANAR_10_100,
              .gbcr = (modes & gigabit_mode) != 0 ? GBCR_FULL : 0U,
              .bmcr = BMCR_NEGOTIATE | BMCR_RESTART};
  if (options.eee) offer.eee = 0x0006;  // at 100 and 1000 Mbit/s
  if (is_forced(options)) {
    offer.bmcr =
        (options.mbit == 100U ? BMCR_100 : 0U) | (*options.full_duplex ? BMCR_FULL_DUPLEX : 0U);
  }
  return offer;
}

LinkState resolve(std::uint16_t status, const std::function<std::uint16_t(std::uint16_t)>& read) {
  const std::uint16_t control = read(BMCR);
  if ((control & BMCR_NEGOTIATE) == 0) {
    return {true, (control & BMCR_100) != 0 ? 100U : 10U, (control & BMCR_FULL_DUPLEX) != 0};
  }
  if ((status & BMSR_NEGOTIATED) == 0) return {};
  const int gigabit = read(GBCR) & read(GBSR) >> 2;
  if ((gigabit & (GBCR_FULL | GBCR_HALF)) != 0) return {true, 1000, (gigabit & GBCR_FULL) != 0};
  const int both = read(ANAR) & read(ANLPAR);
  if ((both & ANAR_100) != 0) return {true, 100, (both & ANAR_100 & ANAR_FULL_DUPLEX) != 0};
  return {true, 10, (both & ANAR_FULL_DUPLEX) != 0};
}

}  // namespace usbeth::drivers::mii
