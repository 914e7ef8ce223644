// Keeps frames off an interface that the kernel is about to make. A network manager may bring it up
// at once, before it has the name, the index and the hooks that the firewall needs.
#pragma once

#include <set>

namespace usbeth::netlink {

// From now on nftables drops the traffic of every Ethernet interface but `trusted`, veths and TAPs.
// `id` tells this fence from others. Does nothing on a machine without nftables rules or `nft`.
void raise_fence(int id, const std::set<int>& trusted);
// There need not be one.
void lower_fence(int id);

}  // namespace usbeth::netlink
