// The nftables chains and flowtables that are hooked on interfaces. When an interface goes, the
// kernel unhooks them, and deletes a chain that has no other interface, with all its rules.
//
// They are found through netlink, and saved and loaded through `nft`, which alone knows how to put
// a rule together again. So nft runs only on a machine that has such a hook.
#pragma once

#include <string>
#include <vector>

#include "base/strings.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::netlink {

struct NftHook {
  std::string kind;  // "chain" or "flowtable"
  std::string family;
  std::string table;
  std::string name;
  Strings interfaces;
  std::string listing;  // as nft prints it
};

// None of these loads a kernel module on a machine without nftables, and without privilege they
// find nothing.
bool has_nftables_rules();
bool has_nft_table(const std::string& name);
// Without their listings.
std::vector<NftHook> list_nft_hooks();
// Readable when the rules change. None while the machine cannot have any.
Fd subscribe_to_nftables();

// Such as "the nftables chain netdev filter ingress".
std::string describe(const NftHook& hook);

// These throw Error.
void run_nft(const std::string& script, bool only_check = false);
void read_listing(NftHook& hook);
// Changes nothing.
void check_loadable(const NftHook& hook);
// Hooks it on its interfaces again, with the name `to` in place of `from`. Does nothing if the user
// has deleted its table meanwhile.
void load_hook(const NftHook& hook, const std::string& from, const std::string& to);
// Takes it off an interface that is to stay.
void unhook(const NftHook& hook, const std::string& interface);

}  // namespace usbeth::netlink
