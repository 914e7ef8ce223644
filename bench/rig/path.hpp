// Makes one interface the only way to and from its server, for as long as it is measured.
//
// Outward, every client is bound to the device. Inward, the server must learn that interface's MAC
// address and no other's, though Linux by default answers ARP for any of its addresses anywhere.
#pragma once

#include <string>
#include <vector>

#include "host/command_prefix.hpp"
#include "netlink/ip.hpp"
#include "netlink/network_state.hpp"
#include "rig/subject.hpp"
#include "undo/journal.hpp"

namespace usbeth::rig {

// Reads "192.168.1.5/24". Throws UsageError.
netlink::Address read_address(const std::string& text);

bool has_carrier(const std::string& interface);
// Whether NetworkManager has connected it.
bool is_managed(const std::string& interface);
// Its first address that is good beyond the link; empty if it has none.
std::string address_of(const std::string& interface, int family);
// By this machine's routing table, or the far end's; empty if there is no route.
std::string interface_toward(const std::string& ipv4, const host::CommandPrefix* far = nullptr);

class Path {
 public:
  explicit Path(const Subject& subject) : subject_(subject) {}
  ~Path();
  Path(const Path&) = delete;
  Path& operator=(const Path&) = delete;

  // Brings the interface up with the subject's addresses. Without carrier it asks for the cable,
  // and waits that many seconds. Throws Error with the reason.
  void open(double patience);

 private:
  void await_cable(double patience, bool just_raised) const;
  void keep_network_manager_away();
  void add_again_what_was_set_by_hand() const;
  void keep_arp_apart();

  const Subject& subject_;
  undo::Journal journal_;
  std::vector<netlink::Address> added_;
  std::optional<netlink::NetworkState> set_by_hand_;  // while NetworkManager is kept away
  bool raised_ = false;
};

}  // namespace usbeth::rig
