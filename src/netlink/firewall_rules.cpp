#include "netlink/firewall_rules.hpp"

#include <fmt/core.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <array>
#include <iomanip>
#include <sstream>

#include "host/fields.hpp"
#include "host/process.hpp"
#include "host/system_files.hpp"
#include "netlink/netlink.hpp"
#include "netlink/nftables.hpp"

namespace usbeth::netlink {
namespace {

// Leaves out the names of chains and sets, and free text.
Strings operands_in(std::string_view line) {
  constexpr std::array before_a_label{"table", "chain", "set",       "map",         "flowtable",
                                      "jump",  "goto",  "comment",   "prefix",      "-A",
                                      "-j",    "-g",    "--comment", "--log-prefix"};
  std::string text(line);
  std::ranges::replace(text, ',', ' ');
  std::istringstream words(text);
  Strings operands;
  for (std::string previous, word; words >> std::quoted(word); previous = word) {
    if (std::ranges::count(before_a_label, previous) == 0) operands.push_back(word);
  }
  return operands;
}

// nft's wildcard is '*', and iptables' is '+'. Alone, either suits every name.
bool suits(std::string_view operand, std::string_view name) {
  if (!operand.ends_with('*') && !operand.ends_with('+')) return operand == name;
  return name.starts_with(operand.substr(0, operand.size() - 1));
}

// The output of the first of these programs that works.
std::string listing_by(std::initializer_list<host::Argv> commands) {
  std::string failure;
  for (const host::Argv& command : commands) {
    try {
      return host::output_of(command);
    } catch (const Error& error) {
      if (failure.empty()) failure = error.what();
    }
  }
  throw Error(failure);
}

// nft also shows what iptables has put into nftables.
std::string firewall_listing() {
  std::string listing;
  if (has_nftables_rules()) listing = listing_by({{"nft", "list", "ruleset"}});
  for (const std::string ip : {"ip", "ip6"}) {
    const auto tables = host::SystemFiles().read("/proc/thread-self/net/" + ip + "_tables_names");
    if (tables.value_or("").empty()) continue;
    listing += listing_by({{ip + "tables-legacy-save"}, {ip + "tables-save"}});
  }
  return listing;
}

Strings policy_rules_that_name(const std::string& name) {
  Strings found;
  for (const auto& [header, attributes] : Netlink().dump<fib_rule_hdr>(RTM_GETRULE)) {
    for (const auto& [type, word] : {std::pair{FRA_IIFNAME, "iif"}, {FRA_OIFNAME, "oif"}}) {
      if (text_of(attributes, type) != name) continue;
      found.push_back(fmt::format("ip rule {}: {} {}",
                                  value_of<std::uint32_t>(attributes, FRA_PRIORITY).value_or(0),
                                  word, name));
    }
  }
  return found;
}

}  // namespace

Strings lines_that_name(std::string_view listing, const std::string& name,
                        const std::string& other) {
  Strings found;
  for (const auto line : host::lines_of(listing)) {
    if (line.starts_with("table ")) continue;
    // Each operand is judged alone, and each set as a whole.
    bool in_set = false, has_name = false, has_other = false, differs = false;
    for (const auto& operand : operands_in(line)) {
      if (operand == "{" || operand == "}") in_set = operand == "{";
      has_name |= suits(operand, name);
      has_other |= suits(operand, other);
      if (in_set) continue;
      differs |= has_name && !has_other;
      has_name = has_other = false;
    }
    if (differs || (has_name && !has_other)) found.emplace_back(line);
  }
  return found;
}

Strings rules_that_name(const std::string& name, const std::string& other) {
  Strings found;
  try {
    found = lines_that_name(firewall_listing(), name, other);
  } catch (const Error& error) {
    found.push_back(fmt::format("any in the firewall, which cannot be read: {}", error.what()));
  }
  append(found, policy_rules_that_name(name));
  return found;
}

bool firewall_uses_index(const std::string& shown) {
  if (!has_nftables_rules()) return false;
  const std::string listing = host::output_if_any({"nft", "list", "ruleset"});
  // A line of a set's elements does not tell their type.
  const bool in_sets = listing.find("iface_index") != listing.npos;
  return std::ranges::any_of(host::lines_of(listing), [&](std::string_view line) {
    const Strings operands = operands_in(line);
    const auto has = [&](std::string_view word) { return std::ranges::count(operands, word) != 0; };
    return has(shown) &&
           (has("iif") || has("oif") || has("fwd") || has("dup") || (in_sets && has("elements")));
  });
}

}  // namespace usbeth::netlink
