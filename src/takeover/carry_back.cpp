#include "takeover/carry_back.hpp"

#include <algorithm>
#include <set>

namespace usbeth::takeover {
namespace {

void use_addresses_and_routes_of(const netlink::NetworkState& found, netlink::NetworkState& now) {
  // All lifetimes must count from one moment.
  const auto backdate = [passed = now.taken_at - found.taken_at](netlink::Lifetime& lifetime) {
    if (lifetime) *lifetime += static_cast<std::uint32_t>(passed);
  };
  for (auto& stacked : now.stacked) {
    for (auto& address : stacked.addresses) {
      backdate(address.preferred);
      backdate(address.valid);
    }
  }
  for (auto& route : now.routes) backdate(route.expires);
  now.taken_at = found.taken_at;

  const auto is_direct = [&](const netlink::Route& route) {
    return std::ranges::count(route.hops, found.base.link.name, &netlink::NextHop::interface) != 0;
  };
  now.base.addresses = found.base.addresses;
  std::erase_if(now.routes, is_direct);
  std::ranges::copy_if(found.routes, std::back_inserter(now.routes), is_direct);
}

}  // namespace

netlink::NetworkState CarryBack::operator()(netlink::NetworkState now) const {
  if (now.base.link.name != given.name) return found;
  if (!whole) {
    netlink::NetworkState state = found;
    state.hooks = std::move(now.hooks);
    return state;
  }
  const auto keep_unless_changed = [&](auto member) {
    if (now.base.link.*member == given.*member) now.base.link.*member = found.base.link.*member;
  };
  keep_unless_changed(&netlink::Link::mac);
  keep_unless_changed(&netlink::Link::txqueuelen);
  keep_unless_changed(&netlink::Link::gso_max_size);
  if (managed) use_addresses_and_routes_of(found, now);
  return now;
}

netlink::NetworkState with_lease_of(const netlink::NetworkState& tap,
                                    const netlink::NetworkState& own, netlink::NetworkState found) {
  found.taken_at = tap.taken_at;
  found.base.addresses = tap.base.addresses;
  std::erase_if(found.base.addresses, [&](const netlink::Address& address) {
    return std::ranges::count(own.base.addresses, address.local, &netlink::Address::local) != 0;
  });
  std::set<std::string> later;  // stacked on the TAP since
  for (const netlink::InterfaceState& stacked : tap.stacked) {
    const auto name_of = [](const netlink::InterfaceState& each) { return each.link.name; };
    const auto same = std::ranges::find(found.stacked, stacked.link.name, name_of);
    if (same == found.stacked.end()) {
      later.insert(stacked.link.name);
    } else {
      same->addresses = stacked.addresses;
    }
  }
  // Those through nexthop objects come and go with carrier.
  std::erase_if(found.routes, [](const netlink::Route& route) { return route.nexthop_id == 0; });
  for (netlink::Route route : tap.routes) {
    bool goes_back = route.nexthop_id == 0 && std::ranges::count(own.routes, route) == 0;
    for (netlink::NextHop& hop : route.hops) {
      goes_back &= !later.contains(hop.interface);
      if (hop.interface == tap.base.link.name) hop.interface = found.base.link.name;
    }
    if (goes_back) found.routes.push_back(std::move(route));
  }
  return found;
}

}  // namespace usbeth::takeover
