#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <algorithm>
#include <array>

#include "netlink/ip.hpp"

namespace usbeth::netlink {
namespace {

constexpr std::uint32_t forever = 0xffffffff;
constexpr std::uint16_t address_origin = 11;  // IFA_PROTO, from Linux 5.18
constexpr std::uint32_t settable_address_flags =
    IFA_F_NODAD | IFA_F_HOMEADDRESS | IFA_F_MANAGETEMPADDR | IFA_F_NOPREFIXROUTE | IFA_F_MCAUTOJOIN;

Lifetime to_lifetime(std::uint32_t seconds) {
  return seconds == forever ? Lifetime{} : Lifetime{seconds};
}

Message<ifaddrmsg> address_message(int index, const Address& address, std::uint32_t extra_flags) {
  Message<ifaddrmsg> message{{.ifa_family = address.family,
                              .ifa_prefixlen = address.prefix_length,
                              .ifa_scope = address.scope,
                              .ifa_index = static_cast<std::uint32_t>(index)},
                             address.attributes};
  const ifa_cacheinfo times{address.preferred.value_or(forever), address.valid.value_or(forever)};
  message.attributes.push_back({IFA_LOCAL, address.local});
  message.attributes.push_back(attribute(IFA_FLAGS, address.flags | extra_flags));
  message.attributes.push_back(attribute(IFA_CACHEINFO, times));
  return message;
}

}  // namespace

std::string format_ip(Bytes address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (address.size() != sizeof(in_addr) && address.size() != sizeof(in6_addr)) return "?";
  const int family = address.size() == sizeof(in_addr) ? AF_INET : AF_INET6;
  return ::inet_ntop(family, address.data(), text.data(), text.size());
}

std::string describe(const Address& address) {
  return fmt::format("{}/{}", format_ip(address.local), address.prefix_length);
}

std::vector<Address> list_addresses(Netlink& netlink, int index) {
  return list_addresses(netlink)[index];
}

std::map<int, std::vector<Address>> list_addresses(Netlink& netlink) {
  std::map<int, std::vector<Address>> all;
  for (const auto& [header, attributes] : netlink.dump<ifaddrmsg>(RTM_GETADDR)) {
    if (header.ifa_family != AF_INET && header.ifa_family != AF_INET6) continue;
    const auto flags = value_of<std::uint32_t>(attributes, IFA_FLAGS).value_or(header.ifa_flags);
    if ((flags & IFA_F_DADFAILED) != 0) continue;

    Bytes local = data_of(attributes, IFA_LOCAL);
    if (local.empty()) local = data_of(attributes, IFA_ADDRESS);
    const auto label = text_of(attributes, IFA_LABEL);
    const auto times = value_of<ifa_cacheinfo>(attributes, IFA_CACHEINFO)
                           .value_or(ifa_cacheinfo{forever, forever});
    const Address address{
        .family = header.ifa_family,
        .local = {local.begin(), local.end()},
        .prefix_length = header.ifa_prefixlen,
        .scope = header.ifa_scope,
        .flags = flags & settable_address_flags,
        .label_suffix = label.substr(std::min(label.find(':'), label.size())),
        .preferred = to_lifetime(times.ifa_prefered),
        .valid = to_lifetime(times.ifa_valid),
        .attributes =
            only(attributes, {IFA_ADDRESS, IFA_BROADCAST, IFA_RT_PRIORITY, address_origin}),
    };
    auto& addresses = all[static_cast<int>(header.ifa_index)];
    // The kernel lists IPv4 addresses oldest first, and IPv6 addresses newest first.
    addresses.insert(address.family == AF_INET ? addresses.end() : addresses.begin(), address);
  }
  return all;
}

void add_address(Netlink& netlink, int index, const std::string& name, const Address& address) {
  const bool skip_dad = address.family == AF_INET6 && (address.flags & IFA_F_NODAD) == 0;
  auto message = address_message(index, address, skip_dad ? IFA_F_NODAD : 0);
  const std::string label = name + address.label_suffix;
  if (label != name && label.size() < IFNAMSIZ) {
    message.attributes.push_back(text_attribute(IFA_LABEL, label));
  }
  netlink.create(RTM_NEWADDR, NLM_F_EXCL, message);
  // The flag has done its work now. An address that was there may have it from a killed attempt.
  if (skip_dad) netlink.change(RTM_NEWADDR, NLM_F_REPLACE, address_message(index, address, 0));
}

void delete_address(Netlink& netlink, int index, const Address& address) {
  netlink.change(RTM_DELADDR, 0, address_message(index, address, 0));
}

}  // namespace usbeth::netlink
