// The firewall and policy rules that name an interface.
#pragma once

#include <string>
#include <string_view>

#include "base/strings.hpp"

namespace usbeth::netlink {

// Those of nftables, iptables and `ip rule` that apply to `name` and would not to `other`, each as
// its tool prints it. A firewall that cannot be read counts as one. Without privilege, only the
// policy rules are found.
Strings rules_that_name(const std::string& name, const std::string& other);

// The lines of iptables-save's output that do so.
Strings iptables_rules_that_name(std::string_view listing, const std::string& name,
                                 const std::string& other);

// Whether an nftables rule holds an interface's index. nft shows it as `shown`: as the name, or
// once no interface has that index, as the number.
bool firewall_uses_index(const std::string& shown);

}  // namespace usbeth::netlink
