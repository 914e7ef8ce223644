// Who renews the leases of an interface and of those stacked on it, and having them go on with that
// on the interfaces that take their place.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "netlink/dhcp_clients.hpp"
#include "netlink/network_state.hpp"

namespace usbeth::netlink {

struct Lease {
  enum class Keeper { network_manager, networkd, ifupdown, client };
  Keeper keeper = Keeper::client;
  std::string interface;
  std::string program;  // for messages
  std::string profile;  // NetworkManager's UUID
  DhcpClient::Kind client = DhcpClient::Kind::dhclient;
};

// Changes nothing. Leaves out what NetworkManager does on the base, which takes a whole profile.
std::vector<Lease> find_leases(const NetworkState& state);

// Those of them whose client the owner has not stopped since.
std::vector<Lease> still_kept(std::vector<Lease> leases);
bool is_kept_by(const std::vector<Lease>& leases, Lease::Keeper keeper,
                const std::string& interface);

// The state less the base's leased addresses and the routes that need them. ifupdown's new client
// must find them absent, or it would not set their lifetimes.
NetworkState without_lease(NetworkState state);
// The state less the base's IPv6 addresses and routes. NetworkManager keeps IPv6 switched off on an
// interface until it connects it, so these can only be added after that.
NetworkState without_ipv6(NetworkState state);

// As apply_network_state(). networkd clears each new interface, perhaps in the midst of that, so
// once it has taken on those of `leases`, the state is applied again.
Strings apply_beside_networkd(const NetworkState& state, int index, Role role,
                              const std::vector<Lease>& leases);

// For the interface that is now called `name`. Throws Error if its keeper does not look
// after it, and cannot be told to. May wait some seconds.
void resume(const Lease& lease, const std::string& name, const std::stop_token& stop = {});

bool has_ipv4(const std::vector<Address>& addresses);

}  // namespace usbeth::netlink
