// The half of Takeover that sets the TAP up in the interface's place.
#include <fmt/core.h>

#include "netlink/identity.hpp"
#include "netlink/networkd.hpp"
#include "takeover/carry_back.hpp"
#include "takeover/helper.hpp"
#include "takeover/takeover.hpp"

namespace usbeth::takeover {

int Takeover::vacate(EventLoop& loop, undo::Journal& tap_journal) {
  if (!found_ || !may_change_network_) return 0;
  netlink::check_tun_device();
  const auto network = adopts_ ? netlink::networkd::network_of(interface()->index) : std::nullopt;
  netlink::Netlink netlink;
  const bool takes_index = stands_in() || !netlink::find_link(netlink, tap_);
  if (takes_index) {
    open(loop);
    netlink::await_gone(interface()->index);
  }
  if (network) {
    tap_journal.record(undo::TemporaryNetwork{tap_});
    try {
      // A file that the user wrote for a TAP of another name takes precedence.
      netlink::networkd::extend_to_tap(*network, tap_, stands_in());
    } catch (const Error& error) {
      networkd_refusal_ = error.what();  // the original may match anyway, which is checked later
    }
  }
  return takes_index ? interface()->index : 0;
}

TapKeeper::Listener Takeover::carry_lease_back(netlink::NetworkState own) {
  if (!found_ || found_->leases.empty()) return {};
  return [this, own = std::move(own)](const netlink::NetworkState& now) {
    journal_.amend(journal_entry(with_lease_of(now, own, found_->network), tuning()));
  };
}

TapKeeper::Listener Takeover::carry_back(netlink::Link given, bool whole) {
  const CarryBack carry{found_->network, std::move(given), whole, found_->profile.has_value()};
  netlink::TapTuning before = netlink::read_tap_tuning(tap_);
  // What an early TAP has by now, the boot has set there.
  if (is_newcomer_ && !request_.sets_speed && before.modes && netlink::is_restricted(*before.modes))
    before.modes.reset();
  return [this, carry, before](const netlink::NetworkState& now) {
    const auto after = netlink::read_tap_tuning(now.base.link.name);
    journal_.amend(journal_entry(carry(now), netlink::with_changes(tuning(), before, after)));
  };
}

// DHCP clients know the interface by its name, and an alternative one will do for them.
netlink::NetworkState Takeover::state_for_tap() const {
  netlink::NetworkState state = found_->network;
  const std::string& name = interface()->name;
  if (!stands_in() && netlink::is_kept_by(found_->leases, netlink::Lease::Keeper::client, name)) {
    state.base.link.alternative_names.push_back(name);
  }
  return state;
}

// Returns whether the TAP got all of it.
bool Takeover::adopt(const netlink::NetworkState& whole, int index) {
  using Keeper = netlink::Lease::Keeper;
  const bool by_ifup = stands_in() && netlink::is_kept_by(found_->leases, Keeper::ifupdown, tap_);
  std::vector<netlink::Lease> of_stacked;
  // These two go first, as each clears an interface when it takes it on.
  for (const netlink::Lease& lease : found_->leases) {
    try {
      if (lease.interface != interface()->name) {
        of_stacked.push_back(lease);
      } else if (lease.keeper == Keeper::networkd ||
                 (lease.keeper == Keeper::ifupdown && by_ifup)) {
        netlink::resume(lease, tap_);
      }
    } catch (const Error& error) {
      refuse_losses({networkd_refusal_.empty() ? error.what()
                                               : fmt::format("{}, and could not be given one ({})",
                                                             error.what(), networkd_refusal_)});
    }
  }
  const netlink::NetworkState state = by_ifup ? netlink::without_lease(whole) : whole;
  Strings problems = netlink::apply_beside_networkd(state, index, netlink::Role::tap, of_stacked);
  for (const auto& each : netlink::compare_network_state(state, index, netlink::Role::tap)) {
    problems.push_back("after the takeover, " + each);
  }
  refuse_losses(problems);
  return problems.empty();
}

TapUpkeep Takeover::configure_tap(const netlink::Tap& tap, const MacAddress& mac,
                                  undo::Journal& journal) {
  const auto read_tap = [&] {
    auto link = tap.link();
    if (!link) throw Error(tap_ + " went away before it was set up");
    link->mac = mac;
    return *link;
  };
  TapUpkeep upkeep;
  netlink::NetworkState state, own;
  bool whole = true;
  if (adopts_)
    state = found_ ? state_for_tap() : netlink::NetworkState{.base = {.link = read_tap()}};
  if (adopts_ && found_) {
    if (tap.persistent()) {
      own = netlink::save_network_state(tap.index(), netlink::Detail::outline);
      journal.record(undo::ConfiguredTap{tap.index(), state});
    }
    whole = adopt(state, tap.index());
  }
  if (moves_programs_) {
    upkeep.programs = std::make_unique<TapUpkeep::Programs>();
    refuse_losses(helper::move_to_tap(tap.index(), tap.fd()));
  }
  if (!adopts_ && !is_newcomer_) return upkeep;
  upkeep.settings = std::make_unique<TapKeeper>(
      state, tap.index(),
      carries_back() ? carry_back(read_tap(), whole) : carry_lease_back(std::move(own)), alarm_);
  if (!adopts_) return upkeep;
  const Inspection& found = found_ ? *found_ : Inspection{};
  if (found.profile) journal.record(undo::TemporaryProfile{tap_});
  if (!found.leases.empty() || netlink::network_manager::is_running()) {
    upkeep.lease =
        std::make_unique<LeaseKeeper>(tap_, found.profile, found.leases, std::move(state), alarm_);
  }
  return upkeep;
}

TapUpkeep::Programs::~Programs() {
  for (const auto& each : helper::before_loss()) log::warning(each);
}

}  // namespace usbeth::takeover
