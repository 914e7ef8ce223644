// A TAP standing in for an interface.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "netlink/network_state.hpp"

namespace usbeth::takeover {

// Plain values: what undoing it on a persistent TAP needs.
struct Adoption {
  netlink::NetworkState tap_before;
  netlink::NetworkState adopted;
};

// With no state to adopt, the TAP is only brought up. Logs what could not be carried over.
Adoption adopt(std::string_view tap_name, const std::optional<netlink::NetworkState>& state);

// Puts the TAP back as it was, if it is still there. Returns a line for each failure.
std::vector<std::string> undo(const Adoption& adoption);

}  // namespace usbeth::takeover
