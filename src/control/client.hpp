#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace usbeth::control {

// Both believe only a driver run by root, by this user, or by the TAP's owner or group.

// Asks the driver of a TAP in this network namespace. The request "stats" gives the JSON of
// `usbeth stats --json`. Throws Error if there is no such driver, or it refuses or is silent.
std::string ask(std::string_view tap, std::string_view request);

// The names of the drivers and captures in this network namespace, sorted.
std::vector<std::string> list_running();
// Those of the drivers alone, which are their TAPs'.
std::vector<std::string> driven_taps();

}  // namespace usbeth::control
