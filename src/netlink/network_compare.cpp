// Compares two states by listing each as things with names and values.
#include <fmt/core.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <set>

#include "host/process.hpp"
#include "netlink/membership.hpp"
#include "netlink/network_state.hpp"

namespace usbeth::netlink {
namespace {

// Several things may have one name.
using Inventory = std::multimap<std::string, Attributes>;

// Lists a state as if its base were the interface `base`.
class InventoryMaker {
 public:
  InventoryMaker(const NetworkState& state, const Link& base) : state_(state), base_(base) {}

  Inventory packet_path() {
    for (const InterfaceState* saved : state_.interfaces()) {
      add_of(*saved, "the MTU", {attribute(0, saved->link.mtu)});
      for (const TcObject& object : saved->traffic_control) {
        Attributes value = request_for(object, {{state_.base.link.index, base_.index}});
        value.push_back(attribute(0, object.parent));
        add_of(*saved, describe(object), value);
      }
      for (const NftHook& hook : state_.hooks) {
        if (std::ranges::count(hook.interfaces, saved->link.name) == 0) continue;
        add_of(*saved, describe(hook), {});
      }
    }
    return things_;
  }

  // Without what a router's advertisement or a lease will renew or end by itself.
  Inventory everything(Role role) {
    for (const InterfaceState* saved : state_.interfaces()) {
      add_link(*saved, saved == &state_.base ? role : Role::original);
      for (const Address& address : saved->addresses) {
        if (!address.valid) add_of(*saved, "the address " + describe(address), address.attributes);
      }
      for (const Neighbour& each : saved->neighbours)
        add_of(*saved, describe(each), each.attributes);
    }
    for (const auto& [folder, member] : sysctl_folders) {
      for (const auto& [key, value] : state_.base.*member) {
        if (key == "mtu") continue;  // carrier resets it, and routers set it
        add_of(state_.base, fmt::format("the sysctl {}/{}", folder, key),
               {text_attribute(0, value)});
      }
    }
    // A TAP gets nexthop objects only once it has carrier.
    for (const Route& route : state_.routes) {
      if (route.protocol == RTPROT_RA || route.protocol == RTPROT_DHCP || route.expires) continue;
      if (route.nexthop_id != 0 && role == Role::tap) continue;
      Attributes value = route.attributes;
      value.push_back(attribute(0, route.metric));
      things_.emplace("the route " + describe(route), value);
    }
    for (const NexthopObject& each : state_.nexthops) {
      if (role != Role::tap)
        things_.emplace(fmt::format("nexthop {}", each.id), each.hop.attributes);
    }
    return packet_path();
  }

 private:
  void add_of(const InterfaceState& saved, const std::string& what, const Attributes& value) {
    const std::string& name = &saved == &state_.base ? base_.name : saved.link.name;
    things_.emplace(fmt::format("{} of {}", what, name), value);
  }

  void add_link(const InterfaceState& saved, Role role) {
    const Link& link = saved.link;
    if (role == Role::original) {
      add_of(saved, "the name", {text_attribute(0, link.name)});
      add_of(saved, "the index", {attribute(0, link.index)});
      add_of(saved, "the MAC address", {attribute(0, link.mac)});
      add_of(saved, "the state", {attribute(0, link.up)});
    }
    add_of(saved, "the flags", {attribute(0, link.modes)});
    add_of(saved, "the group", {attribute(0, link.group)});
    add_of(saved, "the IPv6 token", {{0, link.ipv6_token}});
    for (const auto& name : link.alternative_names) add_of(saved, "the name " + name, {});
    if (saved.master.empty()) return;
    add_of(saved, "the place in " + saved.master, settable_port_settings(saved));
    if (saved.master_kind == "bond" && link.mac == saved.master_mac) {
      add_of(saved, "the bond's MAC address", {attribute(0, saved.master_mac)});
    }
    if (saved.bridge_vlans) add_of(saved, "the list of VLANs", *saved.bridge_vlans);
    for (const Attribute& entry : saved.multicast_entries) {
      add_of(saved, "a multicast entry", {entry});
    }
  }

  const NetworkState& state_;
  const Link& base_;
  Inventory things_;
};

// What `now` lacks of `wanted`.
Strings shortfall(const Inventory& wanted, const Inventory& now) {
  std::set<std::string> lines;
  for (const auto& thing : wanted) {
    const auto [first, last] = now.equal_range(thing.first);
    if (std::find(first, last, thing) != last) continue;
    lines.insert(thing.first + (first == last ? " is missing" : " has changed"));
  }
  return {lines.begin(), lines.end()};
}

}  // namespace

Strings compare_network_state(const NetworkState& state, int index, Role role) {
  Strings lines;
  const auto agrees = [&] {
    const NetworkState now = save_network_state(index, Detail::outline);
    const Link& base = now.base.link;
    lines = shortfall(InventoryMaker(without_expired(state), base).everything(role),
                      InventoryMaker(now, base).everything(role));
    return lines.empty();
  };
  host::wait_until(2, agrees, 0.25);  // a network manager may be at work on it
  return lines;
}

Strings compare_packet_path(const NetworkState& before, const NetworkState& after) {
  const auto list = [&](const NetworkState& state) {
    Inventory things = InventoryMaker(state, after.base.link).packet_path();
    for (const auto& each : state.not_carried) things.emplace(each, Attributes{});
    return things;
  };
  const Inventory then = list(before), now = list(after);
  Strings lines = shortfall(then, now);
  for (const auto& [name, value] : now) {
    if (!then.contains(name)) lines.push_back(name + " is new");
  }
  return lines;
}

}  // namespace usbeth::netlink
