// From the names that users give to the facts that the chip models need.
#pragma once

#include <cstdint>
#include <string_view>

#include "emu/options.hpp"
#include "usbeth/mac_address.hpp"

namespace usbeth::emu {

enum class Family { ax88179, r8153 };

struct Silicon {
  std::string_view name;
  Family family = Family::r8153;
  UsbId id;
  std::uint16_t release = 0;  // bcdDevice
  std::uint16_t version = 0;  // Realtek's version code, or ASIX's chip code
  std::string_view product;
  UsbSpeed top_usb = UsbSpeed::super;
  unsigned top_link = 1000;
};

// docs/emulators.md describes each behaviour.
struct Traits : Silicon {
  MacAddress mac{};

  bool rebadged = false;
  bool dell_dock = false;
  bool loads_flash = false;
  bool phy_held = false;
  bool blank_mac = false;
  bool default_mac = false;
  bool slow_link = false;
  bool always_has_fcs = false;
  bool fcs_at_first = false;
  bool sends_dummies = false;
  bool stuck_link_bit = false;
  bool lagging_link_bit = false;
  bool drops_receive_bit = false;
  bool stalls_unchecked = false;
  bool odd_free_count = false;
  bool large_queue_unit = false;
  bool deaf_at_first = false;
  bool broken_tx_checksum = false;
  bool broken_tso = false;
  bool broken_aggregation = false;
  bool broken_rx_checksum = false;
};

// Throws UsageError for a chip or variant that is unknown, or that does not fit the others.
Traits traits_of(const Options& options);

}  // namespace usbeth::emu
