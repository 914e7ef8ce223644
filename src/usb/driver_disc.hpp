// Some Realtek adapters first appear as a disc with a driver for Windows, and as nothing else.
#pragma once

#include <string>
#include <string_view>

#include "usb/discovery.hpp"

namespace usbeth::usb {

inline constexpr std::string_view driver_disc_name =
    "a Realtek adapter that poses as a driver disc";

bool is_driver_disc(const Device& device);
std::string driver_disc_remedy(const Device& device);
// One sentence with its port, its name and the remedy.
std::string describe_driver_disc(const Device& device);

}  // namespace usbeth::usb
