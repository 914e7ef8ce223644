#include "rig/subject.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "drivers/families.hpp"
#include "netlink/ip.hpp"
#include "netlink/link.hpp"
#include "observe/target.hpp"
#include "rig/path.hpp"
#include "usb/selection.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

using Candidates = std::vector<Candidate>;

bool answers_to(const Candidate& candidate, const std::string& name) {
  if (name.empty()) return false;
  if (name == candidate.interface || name == candidate.usb_port) return true;
  return std::ranges::count(candidate.chip_names, lower_case(name)) != 0;
}

void require_known(const std::string& name, const Candidates& candidates) {
  Strings names;
  for (const Candidate& candidate : candidates) {
    if (answers_to(candidate, name)) return;
    if (!candidate.interface.empty()) names.push_back(candidate.interface);
  }
  throw Error(
      fmt::format("there is no interface, chip or USB port '{}' here; the interfaces are: {}",
                  printable(name), fmt::join(names, ", ")));
}

// Those written ADAPTER=VALUE for this one, or else those written for all.
Strings values_for(const Candidate& chosen, const Strings& entries, const Candidates& candidates) {
  Strings own;
  Strings shared;
  for (const auto& entry : entries) {
    const std::size_t equals = entry.find_first_of("= ");
    if (equals == std::string::npos || entry[equals] == ' ') {
      shared.push_back(entry);
      continue;
    }
    const std::string name = entry.substr(0, equals);
    require_known(name, candidates);
    if (answers_to(chosen, name)) own.push_back(entry.substr(equals + 1));
  }
  return own.empty() ? shared : own;
}

// Empty if it has no address of that family.
std::string resolve(const std::string& name, int family) {
  const addrinfo wanted{.ai_family = family, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (name.empty() || ::getaddrinfo(name.c_str(), nullptr, &wanted, &found) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  sockaddr_in ipv4{};
  sockaddr_in6 ipv6{};
  if (family == AF_INET) {
    std::memcpy(&ipv4, found->ai_addr, sizeof ipv4);
    return netlink::format_ip(netlink::bytes_of(ipv4.sin_addr));
  }
  std::memcpy(&ipv6, found->ai_addr, sizeof ipv6);
  return netlink::format_ip(netlink::bytes_of(ipv6.sin6_addr));
}

Subject make_subject(const Candidate& chosen, const Options& options,
                     const Candidates& candidates) {
  const auto single = [&](const Strings& entries, std::string_view option) {
    const Strings values = values_for(chosen, entries, candidates);
    if (values.size() > 1) {
      throw UsageError(fmt::format(
          "{0} is given twice for {1}; to give each adapter its own, write {0} {1}=VALUE", option,
          chosen.interface));
    }
    return values.empty() ? "" : values.front();
  };
  const auto address_of = [](const std::string& name, int family) {
    std::string address = resolve(name, family);
    if (address.empty() && !name.empty()) {
      throw Error(fmt::format("'{}' has no IPv{} address; check the name, or give the address",
                              printable(name), family == AF_INET ? 4 : 6));
    }
    return address;
  };
  const std::string server = single(options.servers, "--server");
  const std::string server6 = single(options.servers6, "--server6");
  if (server.empty()) {
    throw UsageError(fmt::format("{0} has no server; add --server {0}=HOST", chosen.interface));
  }
  Subject subject{
      .interface = chosen.interface,
      .usb_port = chosen.usb_port,
      .server6 = server6.empty() ? resolve(server, AF_INET6) : address_of(server6, AF_INET6),
      .route_to = address_of(single(options.route_targets, "--route-to"), AF_INET),
      .addresses = values_for(chosen, options.addresses, candidates),
      .far_prefix = split_words(single(options.far_prefixes, "--far")),
      .driven = chosen.driven};
  const bool ipv6_alone = server6.empty() && !subject.server6.empty();
  subject.server = ipv6_alone ? resolve(server, AF_INET) : address_of(server, AF_INET);
  for (const auto& address : subject.addresses) read_address(address);
  const std::string sender = choose_ip_interface(
      chosen.ip_interfaces, subject.server.empty() ? subject.server6 : subject.server,
      !subject.addresses.empty());
  if (sender != subject.interface) subject.upper = sender;
  return subject;
}

}  // namespace

Candidates list_candidates() {
  Candidates candidates;
  for (const auto& [device, family] :
       usb::find_adapters(usb::list_devices(), drivers::families())) {
    Strings names(family->aliases.begin(), family->aliases.end());
    names.emplace_back(family->name);
    candidates.push_back({device.network_interface, device.info.port, names});
  }
  const Topology topology = Topology::read();
  for (const auto& link : topology.links) {
    if (link.name != "lo" &&
        std::ranges::count(candidates, link.name, &Candidate::interface) == 0) {
      candidates.push_back(
          {.interface = link.name, .driven = !observe::ask_driver(link.name).texts.empty()});
    }
  }
  for (Candidate& candidate : candidates) {
    const auto link = std::ranges::find(topology.links, candidate.interface, &netlink::Link::name);
    if (link != topology.links.end())
      candidate.ip_interfaces = topology.ip_interfaces_on(link->index);
  }
  return candidates;
}

std::vector<Subject> choose_subjects(const Options& options, const Candidates& candidates) {
  Strings names = options.adapters;
  for (const Candidate& candidate : candidates) {
    if (options.adapters.empty() && !candidate.usb_port.empty())
      names.push_back(candidate.usb_port);
  }
  if (names.empty()) {
    throw Error(
        "no AX88179, RTL8153 or RTL8156 adapter is plugged in; name another interface with "
        "--adapter, or try emulated ones with `usbeth-lab bench`");
  }
  std::vector<Subject> subjects;
  for (const auto& name : names) {
    require_known(name, candidates);
    for (const Candidate& candidate : candidates) {
      if (!answers_to(candidate, name)) continue;
      if (candidate.interface.empty()) {
        throw Error(
            fmt::format("the adapter on port {} has no interface; stop the usbeth that drives it, "
                        "or name its TAP or another adapter with --adapter",
                        candidate.usb_port));
      }
      if (std::ranges::count(subjects, candidate.interface, &Subject::interface) == 0) {
        subjects.push_back(make_subject(candidate, options, candidates));
      }
    }
  }
  return subjects;
}

}  // namespace usbeth::rig
