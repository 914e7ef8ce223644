#include "netlink/masquerade.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "host/system_files.hpp"
#include "netlink/ip.hpp"
#include "netlink/netfilter.hpp"
#include "netlink/socket_tables.hpp"
// These need the C library's headers first.
#include <arpa/inet.h>
#include <linux/netfilter/nf_conntrack_common.h>
#include <linux/netfilter/nf_conntrack_tcp.h>
#include <linux/netfilter/nfnetlink_conntrack.h>

namespace usbeth::netlink {
namespace {

using Addresses = std::set<std::vector<std::uint8_t>>;

constexpr std::uint16_t message_type(cntl_msg_types type) {
  return static_cast<std::uint16_t>(NFNL_SUBSYS_CTNETLINK << 8 | type);
}

// One end of one direction of a connection. An ICMP echo's identifier stands in for a port.
struct End {
  std::vector<std::uint8_t> address;
  std::vector<std::uint8_t> port;
};

struct EndTypes {
  std::initializer_list<std::uint16_t> address;
  std::initializer_list<std::uint16_t> port;
};
const EndTypes source_end{{CTA_IP_V4_SRC, CTA_IP_V6_SRC},
                          {CTA_PROTO_SRC_PORT, CTA_PROTO_ICMP_ID, CTA_PROTO_ICMPV6_ID}};
const EndTypes destination_end{{CTA_IP_V4_DST, CTA_IP_V6_DST},
                               {CTA_PROTO_DST_PORT, CTA_PROTO_ICMP_ID, CTA_PROTO_ICMPV6_ID}};

End end_of(const Attributes& tuple, const EndTypes& types) {
  End end;
  for (auto& each : only(nested_in(tuple, CTA_TUPLE_IP), types.address)) end.address = each.data;
  for (auto& each : only(nested_in(tuple, CTA_TUPLE_PROTO), types.port)) end.port = each.data;
  return end;
}

void set_end(Attributes& tuple, const EndTypes& types, const End& end) {
  const auto set = [&](std::uint16_t part, const auto& wanted, const auto& value) {
    edit_nested(tuple, part, [&](Attributes& inner) {
      for (Attribute& each : inner) {
        if (std::ranges::count(wanted, each.type) != 0) each.data = value;
      }
    });
  };
  set(CTA_TUPLE_IP, types.address, end.address);
  set(CTA_TUPLE_PROTO, types.port, end.port);
}

std::uint32_t status_of(const Attributes& attributes) {
  return ntohl(value_of<std::uint32_t>(attributes, CTA_STATUS).value_or(0));
}

Attribute translation_to(std::uint16_t type, const End& end) {
  const std::uint16_t address = end.address.size() == 4 ? CTA_NAT_V4_MINIP : CTA_NAT_V6_MINIP;
  Attributes range{{address, end.address}};
  if (!end.port.empty())
    range.push_back(nested_attribute(CTA_NAT_PROTO, {{CTA_PROTONAT_PORT_MIN, end.port}}));
  return nested_attribute(type, range);
}

// The kernel does not tell a connection's window, so it must take the next packet's word for that,
// as when it picks one up in midstream. Of one in a flowtable it tells no state either.
Attribute tcp_state(const Attributes& attributes) {
  constexpr std::uint8_t agreed = IP_CT_TCP_FLAG_WINDOW_SCALE | IP_CT_TCP_FLAG_SACK_PERM;
  const Attributes found = nested_in(nested_in(attributes, CTA_PROTOINFO), CTA_PROTOINFO_TCP);
  Attributes tcp = only(found, {CTA_PROTOINFO_TCP_WSCALE_ORIGINAL, CTA_PROTOINFO_TCP_WSCALE_REPLY});
  tcp.push_back(attribute(
      CTA_PROTOINFO_TCP_STATE,
      value_of<std::uint8_t>(found, CTA_PROTOINFO_TCP_STATE).value_or(TCP_CONNTRACK_ESTABLISHED)));
  for (const auto side : {CTA_PROTOINFO_TCP_FLAGS_ORIGINAL, CTA_PROTOINFO_TCP_FLAGS_REPLY}) {
    const auto flags = static_cast<std::uint8_t>(
        (value_of<std::uint8_t>(found, side).value_or(0) & agreed) | IP_CT_TCP_FLAG_BE_LIBERAL);
    tcp.push_back(attribute(side, nf_ct_tcp_flags{flags, flags}));
  }
  return nested_attribute(CTA_PROTOINFO, {nested_attribute(CTA_PROTOINFO_TCP, tcp)});
}

// The kernel wants the connection as it was before NAT, and then each translation.
Attributes request_for(const Attributes& found) {
  constexpr std::uint32_t kept = IPS_SEEN_REPLY | IPS_ASSURED | IPS_CONFIRMED | IPS_FIXED_TIMEOUT;
  constexpr std::uint32_t seconds_in_flowtable = 300;
  const Attributes original = nested_in(found, CTA_TUPLE_ORIG);
  Attributes reply = nested_in(found, CTA_TUPLE_REPLY);
  Attributes request = only(found, {CTA_TUPLE_ORIG, CTA_ZONE, CTA_MARK, CTA_LABELS, CTA_HELP,
                                    CTA_SEQ_ADJ_ORIG, CTA_SEQ_ADJ_REPLY});
  const std::uint32_t status = status_of(found);
  if ((status & IPS_SRC_NAT) != 0)
    request.push_back(translation_to(CTA_NAT_SRC, end_of(reply, destination_end)));
  if ((status & IPS_DST_NAT) != 0)
    request.push_back(translation_to(CTA_NAT_DST, end_of(reply, source_end)));
  set_end(reply, source_end, end_of(original, destination_end));
  set_end(reply, destination_end, end_of(original, source_end));
  request.push_back(nested_attribute(CTA_TUPLE_REPLY, reply));
  request.push_back(attribute(CTA_STATUS, htonl(status & kept)));
  request.push_back(
      attribute(CTA_TIMEOUT,
                value_of<std::uint32_t>(found, CTA_TIMEOUT).value_or(htonl(seconds_in_flowtable))));
  const bool is_tcp =
      value_of<std::uint8_t>(nested_in(original, CTA_TUPLE_PROTO), CTA_PROTO_NUM) == IPPROTO_TCP;
  for (auto& each : is_tcp ? Attributes{tcp_state(found)} : only(found, {CTA_PROTOINFO})) {
    request.push_back(std::move(each));
  }
  return marked_nested(request, {CTA_TUPLE_ORIG, CTA_PROTOINFO, CTA_HELP});
}

// For a kernel that cannot be asked. A line has "src=" and "dst=" for each direction.
bool proc_shows_none(const Addresses& ours) {
  const auto is_ours = [&](const std::string& word) {
    std::vector<std::uint8_t> address(word.find(':') == word.npos ? 4 : 16);
    ::inet_pton(address.size() == 4 ? AF_INET : AF_INET6, word.c_str() + 4, address.data());
    return ours.contains(address);
  };
  const auto rows = read_proc_table("nf_conntrack");
  return !rows.empty() && std::ranges::none_of(rows, [&](Strings row) {
    std::erase_if(row, [](const auto& word) {
      return !word.starts_with("src=") && !word.starts_with("dst=");
    });
    return row.size() == 4 && !is_ours(row[0]) && !is_ours(row[2]) && is_ours(row[3]);
  });
}

}  // namespace

std::vector<TrackedConnection> list_masqueraded(const std::vector<Link>& links) {
  const host::SystemFiles files;
  if (files.read_number("/proc/sys/net/netfilter/nf_conntrack_count").value_or(0) == 0) return {};
  Netlink routing;
  auto addresses = list_addresses(routing);
  Addresses ours;
  for (const Link& link : links) {
    for (const Address& address : addresses[link.index]) ours.insert(address.local);
  }
  if (ours.empty()) return {};
  std::vector<Message<nfgenmsg>> all;
  try {
    all = Netlink(Netlink::open_socket(NETLINK_NETFILTER))
              .dump<nfgenmsg>(message_type(IPCTNL_MSG_CT_GET));
  } catch (const Error&) {
    if (!files.exists("/sys/module/nf_nat") || proc_shows_none(ours)) return {};
    throw Error("the kernel cannot list them without nf_conntrack_netlink");
  }
  std::vector<TrackedConnection> connections;
  for (auto& [header, attributes] : all) {
    const Attributes reply = nested_in(attributes, CTA_TUPLE_REPLY);
    // This machine's own connections are masqueraded too, though that changes no address.
    if ((status_of(attributes) & IPS_SRC_NAT_DONE) != 0 &&
        ours.contains(end_of(reply, destination_end).address) &&
        !ours.contains(end_of(reply, source_end).address)) {
      connections.push_back({header.nfgen_family, std::move(attributes)});
    }
  }
  return connections;
}

void enter_again(const std::vector<TrackedConnection>& connections) {
  if (connections.empty()) return;
  Netlink netlink(Netlink::open_socket(NETLINK_NETFILTER));
  std::size_t lost = 0;
  std::string reason;
  const auto is_translated = [](const Attributes& each) {
    return (status_of(each) & IPS_SRC_NAT) != 0;
  };
  const auto attempt = [&](cntl_msg_types type, unsigned flags, const Message<nfgenmsg>& request) {
    try {
      netlink.change(message_type(type), flags, request);
      return true;
    } catch (const NetlinkError& error) {
      if (type == IPCTNL_MSG_CT_NEW) reason = error.what();
      return false;
    }
  };
  for (const auto& [family, attributes] : connections) {
    if (!is_translated(attributes)) continue;
    // The kernel clears them out in the background, and may not have reached this one.
    attempt(
        IPCTNL_MSG_CT_DELETE, 0,
        {{family}, marked_nested(only(attributes, {CTA_TUPLE_ORIG, CTA_ZONE}), {CTA_TUPLE_ORIG})});
    if (!attempt(IPCTNL_MSG_CT_NEW, NLM_F_CREATE | NLM_F_EXCL, {{family}, request_for(attributes)}))
      ++lost;
  }
  const std::string failure =
      fmt::format("cannot keep {} masqueraded connections: {}", lost, reason);
  // Most of this machine's own never met a masquerade rule, and are still there.
  for (const auto& [family, attributes] : connections) {
    if (is_translated(attributes)) continue;
    attempt(IPCTNL_MSG_CT_NEW, NLM_F_CREATE | NLM_F_EXCL, {{family}, request_for(attributes)});
  }
  if (lost != 0) throw Error(failure);
}

}  // namespace usbeth::netlink
