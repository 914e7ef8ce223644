#include "rig/path.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <algorithm>

#include "host/fields.hpp"
#include "netlink/link.hpp"
#include "netlink/network_manager.hpp"
#include "rig/options.hpp"
#include "rig/text.hpp"
#include "rig/traffic.hpp"
#include "takeover/restore.hpp"
#include "tune/tuning.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

// Once raised, ax88179_178a shows the carrier that it last had until the chip's next report.
constexpr double stale_carrier_seconds = 1;
constexpr double negotiation_seconds = 8;
constexpr double dhcp_seconds = 20;

netlink::Link require_link(const std::string& interface) {
  netlink::Netlink netlink;
  auto link = netlink::find_link(netlink, interface);
  if (!link) throw Error(interface + " has gone; replug the adapter");
  return *link;
}

void set_or_warn(undo::Journal& journal, const undo::Setting& wanted) {
  const auto outcome = tune::set(journal, wanted);
  if (!outcome.applied())
    log::warning(fmt::format("cannot set {}: {}", outcome.what, outcome.refusal));
}

// With no profile that works, it would try DHCP after each change of driver, and then remove the
// addresses that were set by hand.
void keep_network_manager_away(undo::Journal& journal, const Subject& subject) {
  const std::string& name = subject.interface;
  const bool by_hand = !subject.addresses.empty() || !address_of(name, AF_INET).empty();
  if (!by_hand || !subject.upper.empty()) return;
  if (!netlink::network_manager::is_running() || is_managed(name)) return;
  const netlink::Link link = require_link(name);
  const undo::ManualAddresses manual{netlink::save_network_state(link.index)};
  journal.record(manual);
  set_or_warn(journal, undo::Unmanaged{link.mac, true});
  // NetworkManager removes the addresses when it stops managing the interface.
  if (const Strings problems = undo::add_again(manual); !problems.empty())
    throw Error(problems.front());
}

void await_cable(const std::string& interface, double patience, bool just_raised) {
  const auto plugged = [&] { return has_carrier(interface); };
  if (just_raised && wait_until(negotiation_seconds, plugged, 0.1)) return;
  log::info(fmt::format("{0} has no link. Move the cable to {0}; waiting up to {1}.", interface,
                        describe_seconds(patience)));
  if (!wait_until(patience, plugged, 0.1)) {
    throw Error(interface + " has no link; plug its cable in, or allow more time with --wait");
  }
}

void keep_arp_apart(undo::Journal& journal, const std::string& interface) {
  const std::string all = "/proc/sys/net/ipv4/conf/all/";
  const auto value = [&](const std::string& file) { return journal.files().read_number(file); };
  if (value(all + "arp_ignore") == 0U)
    set_or_warn(journal, undo::FileValue{all + "arp_ignore", "1"});
  set_or_warn(journal, undo::FileValue{all + "arp_announce", "2"});
  // A strict filter would drop the replies, if the table prefers another way to the server.
  const std::string filter = fmt::format("/proc/sys/net/ipv4/conf/{}/rp_filter", interface);
  if (std::max(value(filter), value(all + "rp_filter")) == 1U) {
    set_or_warn(journal, undo::FileValue{filter, "2"});
  }
  // Our next ARP request then corrects what the server had learnt.
  output_if_any({"ip", "neigh", "flush", "dev", interface});
}

}  // namespace

netlink::Address read_address(const std::string& text) {
  const Strings parts = split(text, '/');
  const bool ipv6 = text.find(':') != std::string::npos;
  netlink::Address address{.family = ipv6 ? std::uint8_t{AF_INET6} : std::uint8_t{AF_INET},
                           .local = std::vector<std::uint8_t>(ipv6 ? 16 : 4)};
  const std::uint64_t length = parts.size() == 2 ? host::number_in(parts[1]).value_or(0) : 0;
  if (length == 0 || length > address.local.size() * 8 ||
      ::inet_pton(address.family, parts[0].c_str(), address.local.data()) != 1) {
    throw UsageError(
        fmt::format("write --address with its prefix length, such as 192.168.1.5/24, not '{}'",
                    printable(text)));
  }
  address.prefix_length = static_cast<std::uint8_t>(length);
  return address;
}

netlink::NetworkState state_of(const std::string& interface) {
  return netlink::save_network_state(require_link(interface).index, netlink::Detail::outline);
}

bool has_carrier(const std::string& interface) {
  netlink::Netlink netlink;
  const auto link = netlink::find_link(netlink, interface);
  return link && link->up && link->carrier;
}

bool is_managed(const std::string& interface) {
  netlink::Netlink netlink;
  const auto link = netlink::find_link(netlink, interface);
  return link && netlink::network_manager::is_connected(*link);
}

std::string address_of(const std::string& interface, int family) {
  netlink::Netlink netlink;
  for (const auto& address : netlink::list_addresses(netlink, require_link(interface).index)) {
    if (address.family != family) continue;
    // Two PCs on a bare cable give themselves 169.254 addresses, of link scope.
    if (family == AF_INET || address.scope == RT_SCOPE_UNIVERSE)
      return netlink::format_ip(address.local);
  }
  return {};
}

std::string interface_toward(const std::string& ipv4, const host::CommandPrefix* far) {
  const Argv command{"ip", "route", "get", ipv4};
  return word_near(output_if_any(far != nullptr ? far->command(command) : command), "dev");
}

void open_path(undo::Journal& journal, const Subject& subject, double patience) {
  const std::string &name = subject.interface, &addressed_one = subject.ip_interface();
  // A killed bench may have left the adapter on a driver that would pass for its own.
  if (!subject.usb_port.empty()) takeover::restore_before_start(subject.usb_port);
  keep_network_manager_away(journal, subject);
  const bool was_up = require_link(name).up;
  require(tune::set(journal, undo::LinkFlag{name, IFF_UP, true}));
  require(tune::set(journal, undo::LinkFlag{addressed_one, IFF_UP, true}));
  if (!was_up) pause(stale_carrier_seconds);
  for (const auto& text : subject.addresses) {
    require(tune::set(journal, undo::HasAddress{addressed_one, read_address(text), true}));
  }
  const bool was_plugged = has_carrier(name);
  if (!was_plugged) await_cable(name, patience, !was_up);
  const auto addressed = [&] {
    return subject.server.empty() || !address_of(addressed_one, AF_INET).empty();
  };
  if (!wait_until(was_plugged ? 0 : dhcp_seconds, addressed, 0.2)) {
    throw Error(fmt::format("{} has no IPv4 address; give it one with --address {}=ADDRESS/LENGTH",
                            addressed_one, name));
  }
  keep_arp_apart(journal, addressed_one);
}

}  // namespace usbeth::rig
