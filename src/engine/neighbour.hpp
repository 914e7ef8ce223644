// A host on the link that speaks ARP, and so can be asked whether frames still reach us.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "usbeth/chip.hpp"

namespace usbeth::engine {

class Neighbour {
 public:
  void learn(std::span<const RxFrame> frames);
  bool is_known() const { return sender_.has_value(); }
  // An ARP probe (RFC 5227), which changes nobody's cache, as a TAP would give it.
  std::vector<std::uint8_t> arp_probe_from(const MacAddress& own) const;

 private:
  std::optional<std::array<std::uint8_t, 10>> sender_;  // its MAC and IPv4 addresses
  bool has_replied_ = false;
};

}  // namespace usbeth::engine
