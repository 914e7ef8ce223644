#include "netlink/nft_hooks.hpp"

#include <algorithm>
#include <set>

#include "netlink/link.hpp"
#include "netlink/netfilter.hpp"
#include "netlink/nft_json.hpp"
#include "netlink/nftables.hpp"

namespace usbeth::netlink {
namespace {

using Names = std::set<std::string>;

Strings names_in(const Attributes& list) {
  Strings names;
  for (const Attribute& each : list) names.push_back(text_of({each}, each.type));
  return names;
}

Attribute list_of(std::uint16_t type, const Names& interfaces) {
  Attributes list;
  for (const auto& name : interfaces) list.push_back(text_attribute(NFTA_DEVICE_NAME, name));
  return nested_attribute(type, list);
}

Names hooked_now(const NftHook& hook) {
  for (const NftHook& each : list_nft_hooks()) {
    if (describe(each) == describe(hook)) return {each.interfaces.begin(), each.interfaces.end()};
  }
  return {};
}

NftRequest flowtable_request(std::uint16_t type, const NftHook& hook, const Names& interfaces) {
  Attributes place = hook.place;
  place.push_back(list_of(NFTA_FLOWTABLE_HOOK_DEVS, interfaces));
  return {type,
          0,
          {{hook.family},
           {text_attribute(NFTA_FLOWTABLE_TABLE, hook.table),
            text_attribute(NFTA_FLOWTABLE_NAME, hook.name),
            nested_attribute(NFTA_FLOWTABLE_HOOK, place)}}};
}

NftRequest chain_request(std::uint16_t type, const NftHook& hook, const std::string& name,
                         Attributes more = {}) {
  more.push_back(text_attribute(NFTA_CHAIN_TABLE, hook.table));
  more.push_back(text_attribute(NFTA_CHAIN_NAME, name));
  return {type, type == NFT_MSG_NEWCHAIN ? unsigned{NLM_F_CREATE} : 0U, {{hook.family}, more}};
}

// It lets everything pass.
NftRequest empty_chain(const NftHook& hook, const std::string& name, const Names& interfaces) {
  Attributes place = hook.place, settings = without(hook.settings, {NFTA_CHAIN_POLICY});
  place.push_back(interfaces.size() == 1 ? text_attribute(NFTA_HOOK_DEV, *interfaces.begin())
                                         : list_of(NFTA_HOOK_DEVS, interfaces));
  settings.push_back(nested_attribute(NFTA_CHAIN_HOOK, place));
  return chain_request(NFT_MSG_NEWCHAIN, hook, name, settings);
}

// Empty if the hook's table has no such chain.
Attributes handle_of(const NftHook& hook, const std::string& name) {
  for (const auto& [header, attributes] : dump_nftables(NFT_MSG_GETCHAIN)) {
    if (header.nfgen_family == hook.family && text_of(attributes, NFTA_CHAIN_NAME) == name &&
        text_of(attributes, NFTA_CHAIN_TABLE) == hook.table) {
      return only(attributes, {NFTA_CHAIN_HANDLE});
    }
  }
  return {};
}

std::vector<NftRequest> deletion_of(const NftHook& hook, const std::string& name) {
  if (handle_of(hook, name).empty()) return {};
  return {chain_request(NFT_MSG_DELCHAIN, hook, name)};
}

void add_rules(const NftHook& hook, const std::string& chain, const Strings& options) {
  auto commands = nlohmann::json::array();
  for (auto& rule : nlohmann::json::parse(hook.rules)) {
    rule["chain"] = chain;
    commands.push_back({{"add", {{"rule", rule}}}});
  }
  if (!commands.empty()) run_nft(nlohmann::json{{"nftables", commands}}.dump(), options);
}

std::string with_name_replaced(const std::string& text, const std::string& from,
                               const std::string& to) {
  auto rules = nlohmann::json::parse(text);
  for (auto& rule : rules) {
    auto& statements = rule["expr"];
    const auto values = statements.flatten();
    for (const auto& [path, value] : values.items()) {
      if (value == from) statements[nlohmann::json::json_pointer(path)] = to;
    }
  }
  return rules.dump();
}

std::string draft_name(const std::string& interface) { return "usbeth-draft-" + interface; }

// Before Linux 6.4 a chain's interfaces are fixed. So a draft is filled, and then takes the chain's
// place in one transaction, and the other interfaces are never without their rules.
void replace_chain(const NftHook& hook, const std::string& draft, const Names& interfaces) {
  auto requests = deletion_of(hook, draft);  // that of a killed usbeth
  requests.push_back(empty_chain(hook, draft, interfaces));
  change_nftables(requests);
  try {
    add_rules(hook, draft, {"--json"});
    Attributes update = only(hook.settings, {NFTA_CHAIN_POLICY, NFTA_CHAIN_FLAGS});
    std::ranges::copy(handle_of(hook, draft), std::back_inserter(update));
    requests = deletion_of(hook, hook.name);
    requests.push_back(chain_request(NFT_MSG_NEWCHAIN, hook, hook.name, update));
    change_nftables(requests);
  } catch (const Error&) {
    change_nftables({chain_request(NFT_MSG_DELCHAIN, hook, draft)});
    throw;
  }
}

}  // namespace

std::vector<NftHook> list_nft_hooks() {
  std::vector<NftHook> hooks;
  for (const auto& [header, attributes] : dump_nftables(NFT_MSG_GETCHAIN)) {
    const Attributes hook = nested_in(attributes, NFTA_CHAIN_HOOK);
    Strings interfaces = names_in(nested_in(hook, NFTA_HOOK_DEVS));
    if (interfaces.empty()) interfaces = names_in(only(hook, {NFTA_HOOK_DEV}));
    const std::string name = text_of(attributes, NFTA_CHAIN_NAME);
    if (interfaces.empty() || name.starts_with(draft_name(""))) continue;
    hooks.push_back({true, header.nfgen_family, text_of(attributes, NFTA_CHAIN_TABLE), name,
                     interfaces, only(hook, {NFTA_HOOK_HOOKNUM, NFTA_HOOK_PRIORITY}),
                     only(attributes, {NFTA_CHAIN_TYPE, NFTA_CHAIN_POLICY, NFTA_CHAIN_FLAGS,
                                       NFTA_CHAIN_USERDATA})});
  }
  for (const auto& [header, attributes] : dump_nftables(NFT_MSG_GETFLOWTABLE)) {
    const Attributes hook = nested_in(attributes, NFTA_FLOWTABLE_HOOK);
    hooks.push_back({false, header.nfgen_family, text_of(attributes, NFTA_FLOWTABLE_TABLE),
                     text_of(attributes, NFTA_FLOWTABLE_NAME),
                     names_in(nested_in(hook, NFTA_FLOWTABLE_HOOK_DEVS)),
                     only(hook, {NFTA_FLOWTABLE_HOOK_NUM, NFTA_FLOWTABLE_HOOK_PRIORITY})});
  }
  return hooks;
}

std::string describe(const NftHook& hook) {
  return fmt::format("the nftables {} {} {} {}", hook.is_chain ? "chain" : "flowtable",
                     family_name(hook.family), hook.table, hook.name);
}

void read_rules(NftHook& hook) {
  if (!hook.is_chain) return;
  auto rules = nlohmann::json::array();
  for (auto& object :
       list_nft_objects({"chain", family_name(hook.family), hook.table, hook.name})) {
    if (!object.contains("rule")) continue;
    object["rule"].erase("handle");
    rules.push_back(object["rule"]);
  }
  hook.rules = rules.dump();
}

void check_loadable(const NftHook& hook) {
  const Names interfaces(hook.interfaces.begin(), hook.interfaces.end());
  change_nftables({hook.is_chain ? empty_chain(hook, draft_name(""), interfaces)
                                 : flowtable_request(NFT_MSG_NEWFLOWTABLE, hook, interfaces)},
                  false);
  if (hook.is_chain) add_rules(hook, hook.name, {"--json", "--check"});
}

void load_hook(const NftHook& hook, const std::string& from, const std::string& to) {
  if (std::ranges::none_of(dump_nftables(NFT_MSG_GETTABLE), [&](const Message<nfgenmsg>& table) {
        return table.header.nfgen_family == hook.family &&
               text_of(table.attributes, NFTA_TABLE_NAME) == hook.table;
      })) {
    return;
  }
  NftHook renamed = hook;
  if (hook.is_chain && from != to) renamed.rules = with_name_replaced(hook.rules, from, to);
  // Another usbeth may be taking or returning another of its interfaces at this moment.
  constexpr int attempts = 4;
  Netlink netlink;
  for (int attempt = 1;; ++attempt) {
    const Names present = hooked_now(hook);
    Names wanted = present;
    for (const auto& each : hook.interfaces) wanted.insert(each == from ? to : each);
    std::erase_if(wanted, [&](const std::string& name) { return !find_link(netlink, name); });
    if (std::ranges::includes(present, wanted)) return;
    if (attempt > attempts) throw Error("its interfaces keep changing");
    try {
      if (hook.is_chain) {
        replace_chain(renamed, draft_name(from), wanted);
      } else {
        change_nftables({flowtable_request(NFT_MSG_NEWFLOWTABLE, hook, wanted)});
      }
    } catch (const Error&) {
      if (attempt == attempts) throw;
    }
  }
}

void unhook(const NftHook& hook, const std::string& interface) {
  Names interfaces = hooked_now(hook);
  if (interfaces.erase(interface) == 0) return;
  if (!hook.is_chain) {
    change_nftables({flowtable_request(NFT_MSG_DELFLOWTABLE, hook, {interface})});
  } else if (interfaces.empty()) {
    change_nftables({chain_request(NFT_MSG_DELCHAIN, hook, hook.name)});
  } else {
    NftHook now = hook;
    read_rules(now);
    replace_chain(now, draft_name(interface), interfaces);
  }
}

}  // namespace usbeth::netlink
