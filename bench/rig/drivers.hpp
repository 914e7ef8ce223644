// The drivers that `usbeth bench --driver` can name.
#pragma once

#include <span>
#include <string_view>

#include "base/strings.hpp"

namespace usbeth::takeover {
struct KernelDriver;
}

namespace usbeth::rig {

struct Driver {
  std::string_view name;
  bool usbeth = false;
  bool tuned = false;
  bool no_tso = false;
  bool one_frame = false;
  // The kernel's driver that it names. Null for usbeth, and for whichever driver the adapter has.
  const takeover::KernelDriver* named = nullptr;

  // Its turn may begin and end with a new interface, and so with a wait for the link.
  bool takes_adapter() const { return usbeth || named != nullptr; }
};

std::span<const Driver> drivers();

// Replaces "all" with the drivers that fit every adapter.
Strings expand_all_drivers(const Strings& names);

}  // namespace usbeth::rig
