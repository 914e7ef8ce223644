#include "netlink/nftables.hpp"

#include <algorithm>
#include <cerrno>

#include "host/fields.hpp"
#include "host/process.hpp"
#include "netlink/netfilter.hpp"
#include "netlink/socket_tables.hpp"

namespace usbeth::netlink {
namespace {

// The kernel's own socket of that protocol is listed once its module is loaded.
bool has_netfilter_socket() {
  return std::ranges::any_of(read_proc_table("netlink"), [](const Strings& row) {
    return row.size() > 1 && host::number_in<int>(row[1]) == NETLINK_NETFILTER;
  });
}

}  // namespace

std::vector<Message<nfgenmsg>> dump_nftables(nf_tables_msg_types type) {
  if (!has_netfilter_socket()) return {};
  try {
    return Netlink(Netlink::open_socket(NETLINK_NETFILTER))
        .dump<nfgenmsg>(static_cast<std::uint16_t>(NFNL_SUBSYS_NFTABLES << 8 | type));
  } catch (const NetlinkError& error) {
    if (error.code() == EPERM || error.code() == EINVAL) return {};  // the latter without nftables
    throw;
  }
}

void change_nftables(const std::vector<NftRequest>& requests, bool commit) {
  Netlink(Netlink::open_socket(NETLINK_NETFILTER)).transact(NFNL_SUBSYS_NFTABLES, requests, commit);
}

std::string family_name(std::uint8_t family) {
  if (family == NFPROTO_NETDEV) return "netdev";
  if (family == NFPROTO_INET) return "inet";
  if (family == NFPROTO_BRIDGE) return "bridge";
  if (family == NFPROTO_ARP) return "arp";
  return family == NFPROTO_IPV4 ? "ip" : "ip6";
}

void run_nft(const std::string& script, const Strings& options) {
  host::Argv command{"nft", "--file", "-"};
  append(command, options);
  host::Child nft(command, std::nullopt, 3, script);
  nft.wait(20);
  if (nft.succeeded()) return;
  // The reason comes first, and then the line of the script.
  const std::string errors = nft.errors();
  const std::size_t reason = errors.find("Error: ");
  if (reason == std::string::npos) throw Error(nft.last_error());
  throw Error(errors.substr(reason + 7, errors.find('\n', reason) - reason - 7));
}

bool has_nftables_rules() { return !dump_nftables(NFT_MSG_GETTABLE).empty(); }

bool has_nft_table(const std::string& name) {
  return std::ranges::any_of(dump_nftables(NFT_MSG_GETTABLE), [&](const auto& table) {
    return text_of(table.attributes, NFTA_TABLE_NAME) == name;
  });
}

Fd subscribe_to_nftables() {
  return has_netfilter_socket() ? subscribe(NETLINK_NETFILTER, {NFNLGRP_NFTABLES}) : Fd();
}

}  // namespace usbeth::netlink
