// The commands that give a machine the set-up that was measured.
#pragma once

#include <string>

#include "report/cells.hpp"
#include "report/wording.hpp"

namespace usbeth::report {

// Whether `usbeth tune` has an option of that name, as `bench --set` has.
bool is_tunable(std::string_view setting);
// For those of the settings that are tunable. Nothing if there are none and the driver is not
// kernel-tuned.
std::string tune_command(std::string_view driver, const result::Settings& settings,
                         const std::string& interface);

// What usbeth was given, beyond its defaults.
Strings driver_options_of(const Sample& sample);
// Joined by &&. Nothing for the kernel's driver as it was found.
std::string commands_for(const Cell& cell);
std::string search_command(const Cell& cell);

}  // namespace usbeth::report
