#include "netlink/nftables.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
// The C library's header has to come before the kernel's.
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "host/fields.hpp"
#include "host/process.hpp"
#include "host/system_files.hpp"
#include "netlink/link.hpp"

namespace usbeth::netlink {
namespace {

// The kernel's own socket of that protocol is listed once its module is loaded.
bool has_netfilter_socket() {
  const std::string sockets =
      host::SystemFiles().read("/proc/thread-self/net/netlink").value_or("");
  return std::ranges::any_of(host::lines_of(sockets), [](std::string_view line) {
    const auto words = host::words_of(line);
    return words.size() > 1 && host::number_in<int>(words[1]) == NETLINK_NETFILTER;
  });
}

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

std::string family_name(const nfgenmsg& header) {
  if (header.nfgen_family == NFPROTO_NETDEV) return "netdev";
  if (header.nfgen_family == NFPROTO_INET) return "inet";
  if (header.nfgen_family == NFPROTO_BRIDGE) return "bridge";
  if (header.nfgen_family == NFPROTO_ARP) return "arp";
  return header.nfgen_family == NFPROTO_IPV4 ? "ip" : "ip6";
}

Strings names_in(const Attributes& list) {
  Strings names;
  for (const Attribute& each : list) names.push_back(text_of({each}, each.type));
  return names;
}

std::string path_of(const NftHook& hook) {
  return fmt::format("{} {} {} {}", hook.kind, hook.family, hook.table, hook.name);
}

std::set<std::string> hooked_now(const NftHook& hook) {
  for (const NftHook& each : list_nft_hooks()) {
    if (path_of(each) == path_of(hook)) return {each.interfaces.begin(), each.interfaces.end()};
  }
  return {};
}

// One transaction, so that no packet meets half a chain. Adding a chain first lets it be deleted
// whether or not it is there.
std::string script_for(const NftHook& hook, std::string listing,
                       const std::set<std::string>& interfaces) {
  const std::size_t one = listing.find(" device \""), several = listing.find("devices = {");
  const std::size_t start = std::min(one, several);
  if (start == std::string::npos) throw Error("this nft does not list its interfaces");
  const std::size_t end =
      start == one ? listing.find('"', listing.find('"', start) + 1) : listing.find('}', start);
  listing.replace(start, end + 1 - start,
                  interfaces.size() == 1 && hook.kind == "chain"
                      ? fmt::format(" device \"{}\"", *interfaces.begin())
                      : fmt::format(" devices = {{ \"{}\" }}", fmt::join(interfaces, "\", \"")));
  if (hook.kind != "chain") return listing;
  return fmt::format("add {0}\nflush {0}\ndelete {0}\n{1}", path_of(hook), listing);
}

}  // namespace

void run_nft(const std::string& script, bool only_check) {
  host::Argv command{"nft", "--file", "-"};
  if (only_check) command.emplace_back("--check");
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

std::vector<NftHook> list_nft_hooks() {
  std::vector<NftHook> hooks;
  for (const auto& [header, attributes] : dump_nftables(NFT_MSG_GETCHAIN)) {
    const Attributes hook = nested_in(attributes, NFTA_CHAIN_HOOK);
    Strings interfaces = names_in(nested_in(hook, NFTA_HOOK_DEVS));
    if (interfaces.empty()) interfaces = names_in(only(hook, {NFTA_HOOK_DEV}));
    if (interfaces.empty()) continue;
    hooks.push_back({"chain", family_name(header), text_of(attributes, NFTA_CHAIN_TABLE),
                     text_of(attributes, NFTA_CHAIN_NAME), interfaces});
  }
  for (const auto& [header, attributes] : dump_nftables(NFT_MSG_GETFLOWTABLE)) {
    const Attributes hook = nested_in(attributes, NFTA_FLOWTABLE_HOOK);
    hooks.push_back({"flowtable", family_name(header), text_of(attributes, NFTA_FLOWTABLE_TABLE),
                     text_of(attributes, NFTA_FLOWTABLE_NAME),
                     names_in(nested_in(hook, NFTA_FLOWTABLE_HOOK_DEVS))});
  }
  return hooks;
}

Fd subscribe_to_nftables() {
  return has_netfilter_socket() ? subscribe(NETLINK_NETFILTER, {NFNLGRP_NFTABLES}) : Fd();
}

std::string describe(const NftHook& hook) { return "the nftables " + path_of(hook); }

void read_listing(NftHook& hook) {
  hook.listing = host::output_of({"nft", "list", hook.kind, hook.family, hook.table, hook.name});
}

void check_loadable(const NftHook& hook) {
  run_nft(script_for(hook, hook.listing, {hook.interfaces.begin(), hook.interfaces.end()}), true);
}

void load_hook(const NftHook& hook, const std::string& from, const std::string& to) {
  if (std::ranges::none_of(dump_nftables(NFT_MSG_GETTABLE), [&](const Message<nfgenmsg>& table) {
        return family_name(table.header) == hook.family &&
               text_of(table.attributes, NFTA_TABLE_NAME) == hook.table;
      })) {
    return;
  }
  std::string listing = hook.listing;
  const std::string old_name = '"' + from + '"', new_name = '"' + to + '"';
  for (std::size_t at = 0; (at = listing.find(old_name, at)) != std::string::npos;
       at += new_name.size()) {
    listing.replace(at, old_name.size(), new_name);
  }
  // Another usbeth may be taking or returning another of its interfaces at this moment.
  constexpr int attempts = 4;
  Netlink netlink;
  for (int attempt = 1;; ++attempt) {
    const std::set<std::string> present = hooked_now(hook);
    std::set<std::string> wanted = present;
    for (const auto& each : hook.interfaces) wanted.insert(each == from ? to : each);
    std::erase_if(wanted, [&](const std::string& name) { return !find_link(netlink, name); });
    if (wanted == present) return;
    if (attempt > attempts) throw Error("its interfaces keep changing");
    try {
      run_nft(script_for(hook, listing, wanted));
    } catch (const Error&) {
      if (attempt == attempts) throw;
    }
  }
}

void unhook(const NftHook& hook, const std::string& interface) {
  std::set<std::string> interfaces = hooked_now(hook);
  if (interfaces.erase(interface) == 0) return;
  if (hook.kind != "chain") {
    run_nft(fmt::format("delete {} {{ devices = {{ \"{}\" }}; }}\n", path_of(hook), interface));
  } else if (interfaces.empty()) {
    run_nft(fmt::format("flush {0}\ndelete {0}\n", path_of(hook)));
  } else {
    NftHook now = hook;
    read_listing(now);
    run_nft(script_for(hook, now.listing, interfaces));
  }
}

}  // namespace usbeth::netlink
