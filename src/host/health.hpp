// Heat and power: the reasons why a board runs slower than it should.
#pragma once

#include <cstdint>
#include <optional>

#include "host/system_files.hpp"

namespace usbeth::host {

// What the machine has no sensor for stays empty.
struct Health {
  std::optional<double> celsius;  // of the processor, or else of the hottest zone
  std::optional<bool> throttled;  // now
  std::optional<bool> under_voltage;
  bool had_under_voltage = false;                // since boot; only a Raspberry Pi tells
  std::optional<std::uint64_t> throttle_events;  // since boot; x86 tells only this
};

Health read_health(const SystemFiles& files);

}  // namespace usbeth::host
