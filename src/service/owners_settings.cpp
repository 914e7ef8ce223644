#include "service/owners_settings.hpp"

#include <fmt/core.h>

#include "service/tap_link.hpp"
#include "usbeth/log.hpp"

namespace usbeth::service {
namespace {

void inherit_link_modes(LinkOptions& link, const std::string& interface, unsigned top_mbit) {
  const auto modes = netlink::link_modes(interface);
  if (link.mbit || link.full_duplex || !modes || !netlink::is_restricted(*modes)) return;
  const auto inherited = with_modes(link, *modes);
  if (!inherited || modes_offered(*inherited, link_modes_up_to(top_mbit)) == 0) {
    throw Error(fmt::format(
        "{0} is set to a link mode that usbeth cannot offer; give --speed, or run `ethtool -s {0} "
        "autoneg on`",
        interface));
  }
  link = *inherited;
}

void inherit_pause(bool& flow_control, const std::string& interface) {
  const auto pause = netlink::pause_offer(interface);
  if (!flow_control || !pause) return;
  // An offer to obey is on the wire always one to send as well, so only the reverse is one-sided.
  if (pause->sends && !pause->obeys) {
    throw Error(
        fmt::format("{0} sends PAUSE frames but does not obey them, which usbeth cannot do; give "
                    "--no-flow-control, or "
                    "run `ethtool -A {0} rx on tx on`",
                    interface));
  }
  flow_control = pause->obeys;
}

}  // namespace

void inherit_settings(Config& config, const takeover::Takeover& takeover) {
  engine::Options& options = config.engine;
  if (takeover.interface() == nullptr) return;
  const std::string& name = takeover.interface()->name;
  inherit_link_modes(options.chip.link, name, takeover.identity().top_mbit);
  inherit_pause(options.chip.flow_control, name);
  // r8152 offers it unasked, so there it tells nothing of the owner's wish.
  if (takeover.device().kernel_driver() != "r8152")
    options.chip.link.eee |= netlink::offers_eee(name);
  config.tap_port.trusts_checksums &=
      !netlink::is_switched_off(takeover.tuning(), "rx-checksumming");
}

void inherit_offloads(const netlink::DriverTuning& tuning, const tap::Options& options,
                      const std::string& tap, undo::Journal& journal) {
  auto features = netlink::list_features(tap);
  for (const auto& [group, members] : netlink::feature_groups()) {
    const bool by_owner = netlink::is_switched_off(tuning, group);
    if (!by_owner && (group != "gro" || options.coalesce)) continue;
    for (const auto& feature : members) {
      try {
        if (features[feature].changeable) undo::change(journal, undo::Offload{tap, feature, false});
      } catch (const Error& error) {
        if (by_owner)
          throw Error(fmt::format("cannot switch {} off on {}: {}", group, tap, error.what()));
        log::debug(error.what());  // it only shows what the option does anyway
      }
    }
  }
}

}  // namespace usbeth::service
