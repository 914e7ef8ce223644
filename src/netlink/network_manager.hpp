// NetworkManager, through nmcli. Where it does not run, every question has an empty answer and
// costs nothing.
#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "host/argv.hpp"
#include "netlink/link.hpp"

namespace usbeth::netlink::network_manager {

struct Profile {
  std::string uuid;
  host::Argv ip_settings;  // names and values in turn, as nmcli takes them
  bool has_8021x = false;  // which it does not do on a TAP
};

bool is_running();
// Whether it has set the interface up from a profile, and so keeps its lease and DNS.
bool is_connected(const Link& link);
// That profile, or if wanted the one that it is trying.
std::optional<Profile> active_profile(const Link& link, bool or_connecting);
// Whether it will choose a profile for the interface only once that has a link, and has none of the
// user's for the TAP.
bool awaits_link(const Link& link, const std::string& tap);

// These throw Error.

// Waits some seconds for it to connect; it goes on by itself after that.
void activate(const std::string& uuid, const std::string& interface);
// The same for a TAP, with the user's profile "usbeth-TAP" if there is one, or else with a
// temporary copy of `original`. Does nothing if there is neither.
void activate_on_tap(const std::optional<Profile>& original, const std::string& tap,
                     const std::stop_token& stop);
// Deletes the copy for that TAP, and any that no interface uses. Returns their names.
Strings remove_temporary_profiles(const std::string& tap);

// Whether it is to leave the interface with this MAC address alone, through replugs too.
bool is_ignoring(const MacAddress& mac);
void set_ignoring(const MacAddress& mac, bool on);

}  // namespace usbeth::netlink::network_manager
