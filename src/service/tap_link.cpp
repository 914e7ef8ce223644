#include "service/tap_link.hpp"

#include <fmt/core.h>
#include <linux/ethtool.h>

#include "usbeth/log.hpp"

namespace usbeth::service {
namespace {

netlink::LinkModes modes_to_show(const LinkOptions& options, const LinkState& link,
                                 unsigned supported) {
  const bool forced = is_forced(options);
  const unsigned offered = modes_offered(options, supported);
  return {.supported = all_link_modes | SUPPORTED_Autoneg | SUPPORTED_TP,
          .advertised = (offered & all_link_modes) | (forced ? 0U : unsigned{ADVERTISED_Autoneg}),
          .negotiates = !forced,
          .mbit = forced ? options.mbit.value_or(0) : link.mbit,
          .full_duplex = forced ? options.full_duplex == true : link.full_duplex,
          .supports_2500 = (supported & mode_2500) != 0,
          .advertises_2500 = (offered & mode_2500) != 0};
}

}  // namespace

std::optional<LinkOptions> with_modes(LinkOptions options, const netlink::LinkModes& modes) {
  options = {.eee = options.eee};
  const unsigned supported = all_link_modes | (modes.supports_2500 ? mode_2500 : 0);
  if (modes.negotiates) {
    const unsigned offered =
        ((modes.advertised & all_link_modes) | (modes.advertises_2500 ? mode_2500 : 0)) & supported;
    if (offered != supported) options.modes = offered;
  } else {
    if (modes.mbit != 10 && modes.mbit != 100 && modes.mbit != 1000 && modes.mbit != 2500)
      return std::nullopt;
    options.mbit = modes.mbit;
    options.full_duplex = modes.full_duplex;
  }
  return modes_offered(options, supported) != 0 ? std::optional(options) : std::nullopt;
}

TapLink::TapLink(netlink::Tap& tap, const LinkOptions& options, unsigned top_mbit)
    : tap_(tap), options_(options), supported_(link_modes_up_to(top_mbit)) {
  update({});
}

const LinkOptions& TapLink::update(const LinkState& link) {
  const auto now = tap_.modes();
  if (now && shown_ && now != shown_) {
    const auto wanted = with_modes(options_, *now);
    if (!wanted) {
      log::warning(fmt::format(
          "the chip has no such link mode, so {} stays as it is; `ethtool {}` lists the modes",
          tap_.name(), tap_.name()));
    } else if (modes_offered(*wanted, supported_) != modes_offered(options_, supported_) ||
               is_forced(*wanted) != is_forced(options_)) {
      options_ = *wanted;
    }
  }
  const netlink::LinkModes modes = modes_to_show(options_, link, supported_);
  if (now != modes) tap_.set_modes(modes);
  shown_ = tap_.modes();
  return options_;
}

}  // namespace usbeth::service
