#include "netlink/leases.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <set>

#include "host/process.hpp"
#include "host/threads.hpp"
#include "netlink/ifupdown.hpp"
#include "netlink/network_manager.hpp"
#include "netlink/networkd.hpp"

namespace usbeth::netlink {
namespace {

using Client = DhcpClient::Kind;

bool has_leased_address(const InterfaceState& saved) {
  return std::ranges::any_of(saved.addresses, [](const Address& address) {
    return address.family == AF_INET && address.valid;
  });
}

// A client that runs for any interface may have been told to leave this one alone.
bool serves(const DhcpClient& client, const InterfaceState& saved, const NetworkState& state) {
  if (client.kind == Client::unsupported) return has_ipv4(saved.addresses);
  if (client.kind != Client::dhcpcd_manager) return true;
  const bool awaits_cable = saved.link.up && !saved.link.carrier && !has_ipv4(saved.addresses) &&
                            saved.master.empty() && state.stacked.empty();
  return has_leased_address(saved) || awaits_cable;
}

bool has_client(const Lease& lease) {
  const auto clients = find_dhcp_clients({{.name = lease.interface}});
  return std::ranges::count(clients, lease.client, &DhcpClient::kind) != 0;
}

void await_client(const Lease& lease, const std::stop_token& stop) {
  const auto runs = [&] { return stop.stop_requested() || has_client(lease); };
  // ifupdown and netifd stop a client when its interface goes, and start one for the next.
  if (!host::wait_until(15, runs, 0.5)) throw Error("it has ended");
}

}  // namespace

bool has_ipv4(const std::vector<Address>& addresses) {
  return std::ranges::count(addresses, AF_INET, &Address::family) != 0;
}

std::vector<Lease> find_leases(const NetworkState& state) {
  const auto clients = find_dhcp_clients(state.links());
  std::vector<Lease> leases;
  for (const InterfaceState* saved : state.interfaces()) {
    const Link& link = saved->link;
    if (networkd::network_of(link.index)) {
      leases.push_back({Lease::Keeper::networkd, link.name, "systemd-networkd"});
    }
    if (saved == &state.base && ifupdown::is_hotplugged(link.name)) {
      leases.push_back({Lease::Keeper::ifupdown, link.name, "ifupdown"});
    }
    if (saved != &state.base && has_leased_address(*saved)) {
      if (const auto profile = network_manager::active_profile(link, false)) {
        leases.push_back(
            {Lease::Keeper::network_manager, link.name, "NetworkManager", profile->uuid});
        continue;  // any client is its own
      }
    }
    std::set<Client> seen;  // one may have several processes
    for (const DhcpClient& client : clients) {
      if (client.interface != link.name || !serves(client, *saved, state) ||
          !seen.insert(client.kind).second)
        continue;
      leases.push_back({Lease::Keeper::client, link.name, host::describe_process(client.process),
                        "", client.kind});
    }
  }
  return leases;
}

std::vector<Lease> still_kept(std::vector<Lease> leases) {
  std::erase_if(leases, [](const Lease& lease) {
    return lease.keeper == Lease::Keeper::client && !has_client(lease);
  });
  return leases;
}

bool is_kept_by(const std::vector<Lease>& leases, Lease::Keeper keeper,
                const std::string& interface) {
  return std::ranges::any_of(leases, [&](const Lease& lease) {
    return lease.keeper == keeper && lease.interface == interface;
  });
}

NetworkState without_lease(NetworkState state) {
  for (Address& address : state.base.addresses) {
    if (address.family == AF_INET && address.valid) address.valid = 0;
  }
  return without_expired(std::move(state));
}

NetworkState without_ipv6(NetworkState state) {
  for (Address& address : state.base.addresses) {
    if (address.family == AF_INET6) address.valid = 0;
  }
  std::erase_if(state.routes, [&](const Route& route) {
    return route.family == AF_INET6 &&
           std::ranges::count(route.hops, state.base.link.name, &NextHop::interface) != 0;
  });
  return without_expired(std::move(state));
}

Strings apply_beside_networkd(const NetworkState& state, int index, Role role,
                              const std::vector<Lease>& leases) {
  Strings problems = apply_network_state(state, index, role), unmanaged;
  if (std::ranges::count(leases, Lease::Keeper::networkd, &Lease::keeper) == 0) return problems;
  for (const Lease& lease : leases) {
    try {
      if (lease.keeper == Lease::Keeper::networkd) resume(lease, lease.interface);
    } catch (const Error& error) {
      unmanaged.emplace_back(error.what());
      break;  // each would be waited for as long
    }
  }
  append(unmanaged, apply_network_state(state, index, role));
  return unmanaged;
}

void resume(const Lease& lease, const std::string& name, const std::stop_token& stop) {
  try {
    if (lease.keeper == Lease::Keeper::network_manager)
      network_manager::activate(lease.profile, name);
    if (lease.keeper == Lease::Keeper::ifupdown) ifupdown::restart(name);
    if (lease.keeper == Lease::Keeper::client) await_client(lease, stop);
    if (lease.keeper != Lease::Keeper::networkd) return;
    Netlink netlink;
    if (!networkd::await_managed(find_link(netlink, name).value_or(Link{}).index))
      throw Error("no .network file matches it");
  } catch (const Error& error) {
    throw Error(fmt::format("{} no longer looks after {} ({})", lease.program, name, error.what()));
  }
}

}  // namespace usbeth::netlink
