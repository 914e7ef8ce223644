// nftables as a whole, through netlink and through `nft`.
#pragma once

#include <string>

#include "base/strings.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::netlink {

// None of these loads a kernel module on a machine without nftables, and without privilege they
// find nothing.
bool has_nftables_rules();
bool has_nft_table(const std::string& name);
// Readable when the rules change. None while the machine cannot have any.
Fd subscribe_to_nftables();

// Throws Error with nft's reason.
void run_nft(const std::string& script, const Strings& options = {});

}  // namespace usbeth::netlink
