#include "service/tap_link.hpp"

#include <fmt/core.h>
#include <linux/ethtool.h>

#include "usbeth/log.hpp"

namespace usbeth::service {
namespace {

netlink::LinkModes modes_to_show(const LinkOptions& options, const LinkState& link) {
  const bool forced = is_forced(options);
  return {.supported = all_link_modes | SUPPORTED_Autoneg | SUPPORTED_TP,
          .advertised = modes_offered(options) | (forced ? 0U : unsigned{ADVERTISED_Autoneg}),
          .negotiates = !forced,
          .mbit = forced ? options.mbit.value_or(0) : link.mbit,
          .full_duplex = forced ? options.full_duplex == true : link.full_duplex};
}

}  // namespace

std::optional<LinkOptions> with_modes(LinkOptions options, const netlink::LinkModes& modes) {
  options = {.eee = options.eee};
  if (modes.negotiates) {
    if ((modes.advertised & all_link_modes) != all_link_modes) options.modes = modes.advertised;
  } else {
    if (modes.mbit != 10 && modes.mbit != 100 && modes.mbit != 1000) return std::nullopt;
    options.mbit = modes.mbit;
    options.full_duplex = modes.full_duplex;
  }
  return modes_offered(options) != 0 ? std::optional(options) : std::nullopt;
}

TapLink::TapLink(netlink::Tap& tap, const LinkOptions& options) : tap_(tap), options_(options) {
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
    } else if (modes_offered(*wanted) != modes_offered(options_) ||
               is_forced(*wanted) != is_forced(options_)) {
      options_ = *wanted;
    }
  }
  const netlink::LinkModes modes = modes_to_show(options_, link);
  if (now != modes) tap_.set_modes(modes);
  shown_ = tap_.modes();
  return options_;
}

}  // namespace usbeth::service
