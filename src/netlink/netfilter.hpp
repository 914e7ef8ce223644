// What nftables and connection tracking share of netlink. Private to this folder.
#pragma once

#include <netinet/in.h>
// The C library's header has to come before the kernel's.
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include "netlink/netlink.hpp"

namespace usbeth::netlink {

using NftRequest = Request<nfgenmsg>;

// Loads no kernel module on a machine without nftables, and finds nothing without privilege.
std::vector<Message<nfgenmsg>> dump_nftables(nf_tables_msg_types type);
// In one transaction. Throws NetlinkError.
void change_nftables(const std::vector<NftRequest>& requests, bool commit = true);
// As nft writes it, such as "inet".
std::string family_name(std::uint8_t family);

}  // namespace usbeth::netlink
