#include "netlink/firewall_rules.hpp"

#include <fmt/core.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <array>
#include <iomanip>
#include <ranges>
#include <sstream>

#include "host/fields.hpp"
#include "host/process.hpp"
#include "netlink/netlink.hpp"
#include "netlink/nft_hooks.hpp"
#include "netlink/nft_json.hpp"
#include "netlink/nftables.hpp"
#include "netlink/socket_tables.hpp"
#include "usbeth/log.hpp"

namespace usbeth::netlink {
namespace {

using nlohmann::json;

// nft's wildcard is '*', and iptables' is '+'. Alone, either suits every name.
bool suits(std::string_view operand, std::string_view name) {
  if (!operand.ends_with('*') && !operand.ends_with('+')) return operand == name;
  return name.starts_with(operand.substr(0, operand.size() - 1));
}

// The strings that a part of a rule is given, but for labels. Those of a set form one group, and
// each other stands alone.
std::vector<Strings> operands_in(const json& part, bool is_set) {
  constexpr std::array labels{"key", "protocol", "field", "name", "target", "prefix", "comment"};
  std::map<std::string, Strings> groups;
  const json values = part.flatten();
  for (const auto& [path, value] : values.items()) {
    const std::string key = path.substr(path.rfind('/') + 1);
    if (!value.is_string() || std::ranges::count(labels, key) != 0) continue;
    groups[is_set ? "" : path.substr(0, path.find("/set/"))].push_back(value);
  }
  const auto all = std::views::values(groups);
  return {all.begin(), all.end()};
}

bool has_operand(const json& part, const std::string& operand) {
  return std::ranges::any_of(operands_in(part, true), [&](const Strings& group) {
    return std::ranges::count(group, operand) != 0;
  });
}

bool tells_apart(const json& part, bool is_set, const std::string& name, const std::string& other) {
  // nft has no JSON for a few statements, and gives their text.
  if (part.is_string()) return part.get<std::string>().find('"' + name + '"') != std::string::npos;
  return std::ranges::any_of(operands_in(part, is_set), [&](const Strings& group) {
    const auto has = [&](const std::string& wanted) {
      return std::ranges::any_of(group, [&](const auto& each) { return suits(each, wanted); });
    };
    return has(name) && !has(other);
  });
}

// Only to show it: nft ends each rule's line with its handle.
std::string quote_rule(const json& rule) {
  const std::string listing = host::output_if_any(
      {"nft", "--handle", "list", "chain", rule["family"], rule["table"], rule["chain"]});
  const std::string handle = " # handle " + rule["handle"].dump();
  for (const auto line : host::lines_of(listing)) {
    if (line.ends_with(handle)) return std::string(line.substr(0, line.size() - handle.size()));
  }
  return "a rule in the chain " + rule["chain"].get<std::string>();
}

// The elements of a named set or map, if the object is one that holds such a type.
json elements_of(const json& object, std::string_view type) {
  for (const char* kind : {"set", "map"}) {
    if (!object.contains(kind) || !object[kind].contains("elem")) continue;
    const json& set = object[kind];
    // A set that is declared by an expression names that, and not its type.
    const std::string types = json{set["type"], set.value("map", json())}.dump();
    if (types.find(type) != types.npos || types.find("typeof") != types.npos) return set["elem"];
  }
  return json::array();
}

// nft also shows what iptables has put into nftables.
Strings nftables_rules_that_name(const std::string& name, const std::string& other) {
  if (!has_nftables_rules()) return {};
  constexpr std::size_t most_quoted = 10;
  Strings found;
  for (const json& object : list_nft_objects({"ruleset"})) {
    const auto differs = [&](const json& each) { return tells_apart(each, false, name, other); };
    if (object.contains("rule") && std::ranges::any_of(object["rule"]["expr"], differs)) {
      found.push_back(found.size() < most_quoted ? quote_rule(object["rule"]) : "a rule");
    }
    for (const char* type : {"ifname", "iface_index"}) {
      if (!tells_apart(elements_of(object, type), true, name, other)) continue;
      found.push_back(fmt::format(R"({} {}: elements = {{ "{}" }})", object.begin().key(),
                                  object.front()["name"].get<std::string>(), name));
      break;
    }
  }
  for (const NftHook& hook : list_nft_hooks()) {
    if (tells_apart(hook.interfaces, true, name, other)) found.push_back(describe(hook));
  }
  return found;
}

std::string legacy_iptables_listing() {
  std::string listing;
  for (const std::string ip : {"ip", "ip6"}) {
    if (read_proc_table(ip + "_tables_names").empty()) continue;
    const std::string rules = host::output_if_any({ip + "tables-legacy-save"});
    listing += rules.empty() ? host::output_of({ip + "tables-save"}) : rules;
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

Strings iptables_rules_that_name(std::string_view listing, const std::string& name,
                                 const std::string& other) {
  constexpr std::array before_a_label{"-A", "-j", "-g", "--comment", "--log-prefix"};
  Strings found;
  for (const auto line : host::lines_of(listing)) {
    std::istringstream words{std::string(line)};
    for (std::string previous, word; words >> std::quoted(word); previous = word) {
      if (std::ranges::count(before_a_label, previous) != 0) continue;
      if (!suits(word, name) || suits(word, other)) continue;
      found.emplace_back(line);
      break;
    }
  }
  return found;
}

Strings rules_that_name(const std::string& name, const std::string& other) {
  Strings found;
  try {
    found = nftables_rules_that_name(name, other);
    append(found, iptables_rules_that_name(legacy_iptables_listing(), name, other));
  } catch (const Error& error) {
    found.push_back(fmt::format("any in the firewall, which cannot be read: {}", error.what()));
  }
  append(found, policy_rules_that_name(name));
  return found;
}

bool firewall_uses_index(const std::string& shown) {
  const auto takes_it = [&](const json& statement) {
    const json values = statement.flatten();
    const auto is_index = [](const json& value) { return value == "iif" || value == "oif"; };
    return has_operand(statement, shown) &&
           (statement.contains("fwd") || statement.contains("dup") ||
            std::ranges::any_of(values, is_index));
  };
  const auto holds_it = [&](const json& object) {
    if (object.contains("rule")) return std::ranges::any_of(object["rule"]["expr"], takes_it);
    return has_operand(elements_of(object, "iface_index"), shown);
  };
  try {
    return has_nftables_rules() && std::ranges::any_of(list_nft_objects({"ruleset"}), holds_it);
  } catch (const Error& error) {
    log::debug(error.what());  // without nft the rules are those of iptables, which knows no index
    return false;
  }
}

}  // namespace usbeth::netlink
