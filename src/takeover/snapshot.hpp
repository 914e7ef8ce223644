// What a takeover changes, as it was before: plain values that outlive the process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "netlink/network_state.hpp"
#include "takeover/adoption.hpp"
#include "usb/discovery.hpp"
#include "usb/link_power.hpp"

namespace usbeth::takeover {

struct Snapshot {
  usb::Device device;
  std::optional<netlink::NetworkState> network;  // if it had an interface
  std::vector<usb::PowerSwitch> link_power;
  std::uint64_t network_namespace = 0;
  std::string profile;  // the UUID of NetworkManager's, if that had connected the interface
};

// Of a persistent TAP. Any other goes away with the process.
struct TapSnapshot {
  Adoption adoption;
  std::uint32_t mbit = 0;  // as ethtool shows them
  std::uint8_t duplex = 0;
};

std::string encode(const Snapshot& snapshot);
std::string encode(const TapSnapshot& snapshot);

// These return false for text that encode() did not make.
bool decode(const std::string& text, Snapshot& snapshot);
bool decode(const std::string& text, TapSnapshot& snapshot);

}  // namespace usbeth::takeover
