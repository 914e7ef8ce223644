#include "rig/path.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <thread>

#include "host/fields.hpp"
#include "netlink/link.hpp"
#include "netlink/network_manager.hpp"
#include "rig/options.hpp"
#include "rig/text.hpp"
#include "tune/tuning.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

// Once raised, ax88179_178a shows the carrier that it last had until the chip's next report.
constexpr double stale_carrier_seconds = 1;
constexpr double negotiation_seconds = 8;
constexpr double dhcp_seconds = 20;

netlink::Link require_link(netlink::Netlink& netlink, const std::string& interface) {
  auto link = netlink::find_link(netlink, interface);
  if (!link) throw Error(interface + " has gone; replug the adapter");
  return *link;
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
  for (const auto& address :
       netlink::list_addresses(netlink, require_link(netlink, interface).index)) {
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

// With no profile that works, it would try DHCP after each change of driver, and then remove the
// addresses that were set by hand.
void Path::keep_network_manager_away() {
  const std::string& name = subject_.interface;
  const bool by_hand = !subject_.addresses.empty() || !address_of(name, AF_INET).empty();
  if (!by_hand || !netlink::network_manager::is_running() || is_managed(name)) return;
  netlink::Netlink netlink;
  const netlink::Link link = require_link(netlink, name);
  set_by_hand_ = netlink::save_network_state(link.index);
  const auto outcome = tune::keep_from_network_manager(journal_, link.mac);
  if (!outcome.applied()) log::warning(fmt::format("no {}: {}", outcome.what, outcome.refusal));
  add_again_what_was_set_by_hand();
}

// NetworkManager clears the interface in letting go of it, and again in taking it back.
void Path::add_again_what_was_set_by_hand() const {
  std::this_thread::sleep_for(std::chrono::seconds(1));
  netlink::Netlink netlink;
  const int index = require_link(netlink, subject_.interface).index;
  if (set_by_hand_->base.link.up) netlink::change_link(netlink, index, {.up = true});
  for (const auto& problem : netlink::add_addresses_and_routes(*set_by_hand_, index)) {
    log::warning(problem);
  }
}

void Path::open(double patience) {
  keep_network_manager_away();
  netlink::Netlink netlink;
  const netlink::Link link = require_link(netlink, subject_.interface);
  if (!link.up) {
    netlink::change_link(netlink, link.index, {.up = true});
    raised_ = true;
    pause(stale_carrier_seconds);
  }
  const auto present = netlink::list_addresses(netlink, link.index);
  for (const auto& text : subject_.addresses) {
    const netlink::Address address = read_address(text);
    if (std::ranges::count(present, address.local, &netlink::Address::local) != 0) continue;
    netlink::add_address(netlink, link.index, link.name, address);
    added_.push_back(address);
  }
  const bool was_plugged = has_carrier(link.name);
  if (!was_plugged) await_cable(patience, raised_);
  const auto addressed = [&] {
    return subject_.server.empty() || !address_of(link.name, AF_INET).empty();
  };
  if (!wait_until(was_plugged ? 0 : dhcp_seconds, addressed, 0.2)) {
    throw Error(fmt::format(
        "{0} has no IPv4 address; give it one with --address {0}=ADDRESS/LENGTH", link.name));
  }
  keep_arp_apart();
}

void Path::await_cable(double patience, bool just_raised) const {
  const auto plugged = [&] { return has_carrier(subject_.interface); };
  if (just_raised && wait_until(negotiation_seconds, plugged, 0.1)) return;
  log::info(fmt::format("{0} has no link. Move the cable to {0}; waiting up to {1}.",
                        subject_.interface, describe_seconds(patience)));
  if (!wait_until(patience, plugged, 0.1)) {
    throw Error(subject_.interface +
                " has no link; plug its cable in, or allow more time with --wait");
  }
}

void Path::keep_arp_apart() {
  const auto path = [](const std::string& owner, std::string_view name) {
    return fmt::format("/proc/sys/net/ipv4/conf/{}/{}", owner, name);
  };
  const auto value = [&](const std::string& file) {
    return journal_.files().read_number(file).value_or(0);
  };
  const auto set = [&](const std::string& file, const std::string& to) {
    const auto outcome = tune::set_value(journal_, file, to);
    if (!outcome.applied())
      log::warning(fmt::format("cannot set {}: {}", outcome.what, outcome.refusal));
  };
  if (value(path("all", "arp_ignore")) == 0) set(path("all", "arp_ignore"), "1");
  set(path("all", "arp_announce"), "2");
  // A strict filter would drop the replies, if the table prefers another way to the server.
  const std::string filter = path(subject_.interface, "rp_filter");
  if (std::max(value(filter), value(path("all", "rp_filter"))) == 1) set(filter, "2");
  // Our next ARP request then corrects what the server had learnt.
  output_if_any({"ip", "neighbour", "flush", "dev", subject_.interface});
}

Path::~Path() {
  if (added_.empty() && !raised_ && !set_by_hand_) return;
  try {
    netlink::Netlink netlink;
    const int index = require_link(netlink, subject_.interface).index;
    // Newest first, as a primary address takes its secondaries with it.
    for (std::size_t i = added_.size(); i-- > 0;)
      netlink::delete_address(netlink, index, added_[i]);
    if (raised_) netlink::change_link(netlink, index, {.up = false});
    if (!set_by_hand_) return;
    for (const auto& problem : journal_.undo().failed) log::warning(problem);
    add_again_what_was_set_by_hand();
  } catch (const std::exception& error) {
    log::warning(fmt::format("cannot restore {}: {}", subject_.interface, error.what()));
  }
}

}  // namespace usbeth::rig
