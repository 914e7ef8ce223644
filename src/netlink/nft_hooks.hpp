// The nftables chains and flowtables that are hooked on interfaces. When an interface goes, the
// kernel unhooks them, and deletes a chain that has no other interface, with all its rules.
//
// Hooks are read and set through netlink, as older versions of nft leave their interfaces out of
// JSON. Rules go through `nft`, which alone knows how to put one together again.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/strings.hpp"
#include "netlink/attributes.hpp"

namespace usbeth::netlink {

struct NftHook {
  bool is_chain = true;  // or a flowtable
  std::uint8_t family = 0;
  std::string table;
  std::string name;
  Strings interfaces;
  Attributes place;     // the hook's number and priority
  Attributes settings;  // a chain's type, policy, flags and comment
  std::string rules;    // a chain's, as JSON
};

// Without their rules. Without privilege it finds none.
std::vector<NftHook> list_nft_hooks();

// Such as "the nftables chain netdev filter ingress".
std::string describe(const NftHook& hook);

// These throw Error.
void read_rules(NftHook& hook);
// Changes nothing.
void check_loadable(const NftHook& hook);
// Hooks it on its interfaces again, with the name `to` in place of `from`. Does nothing if the user
// has deleted its table meanwhile.
void load_hook(const NftHook& hook, const std::string& from, const std::string& to);
// Takes it off an interface that is to stay.
void unhook(const NftHook& hook, const std::string& interface);

}  // namespace usbeth::netlink
