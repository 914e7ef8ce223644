// Makes one interface the only way to and from its server, for as long as it is measured.
//
// Outward, every client is bound to the device. Inward, the server must learn that interface's MAC
// address and no other's, though Linux by default answers ARP for any of its addresses anywhere.
#pragma once

#include <string>

#include "host/command_prefix.hpp"
#include "netlink/ip.hpp"
#include "netlink/network_state.hpp"
#include "rig/subject.hpp"
#include "undo/journal.hpp"

namespace usbeth::rig {

// The longest waits for a link to come up, and for a usbeth to give its adapter back.
inline constexpr double carrier_seconds = 30;
inline constexpr double hand_back_seconds = 90;

// Reads "192.168.1.5/24". Throws UsageError.
netlink::Address read_address(const std::string& text);

// Throws Error if the interface has gone.
netlink::NetworkState state_of(const std::string& interface);

bool has_carrier(const std::string& interface);
// Whether NetworkManager has connected it.
bool is_managed(const std::string& interface);
// Its first address that is good beyond the link; empty if it has none.
std::string address_of(const std::string& interface, int family);
// By this machine's routing table, or the far end's; empty if there is no route.
std::string interface_toward(const std::string& ipv4, const host::CommandPrefix* far = nullptr);

// Brings the interface up with the subject's addresses, for as long as the journal lasts. Without
// carrier it asks for the cable, and waits that many seconds. Throws Error with the reason.
void open_path(undo::Journal& journal, const Subject& subject, double patience);

}  // namespace usbeth::rig
