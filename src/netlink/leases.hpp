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
  enum class Keeper { network_manager, networkd, client };
  Keeper keeper = Keeper::client;
  std::string interface;
  std::string program;  // for messages
  std::string profile;  // NetworkManager's UUID
  DhcpClient::Kind client = DhcpClient::Kind::dhclient;
};

// Changes nothing. Leaves out what NetworkManager does on the base, which takes a whole profile.
std::vector<Lease> find_leases(const NetworkState& state);

// Once the interface, now called `name`, has its settings. Throws Error if its keeper does not look
// after it, and cannot be told to. May wait some seconds.
void resume(const Lease& lease, const std::string& name, const std::stop_token& stop = {});

bool has_ipv4(const std::vector<Address>& addresses);

}  // namespace usbeth::netlink
