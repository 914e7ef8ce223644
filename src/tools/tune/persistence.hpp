// Keeps tuning across reboots and replugs, by a udev rule that runs `usbeth tune` again.
#pragma once

#include <string_view>

#include "host/argv.hpp"
#include "host/system_files.hpp"

namespace usbeth::tune {

inline constexpr std::string_view tuning_rule = "/etc/udev/rules.d/90-usbeth-tune.rules";

// The rule adds `--plugged INDEX` to the command. Throws Error for a word that udev would not pass
// on as it is.
std::string make_tuning_rule(const host::Argv& command);

// Both throw Error. The second returns whether there was a rule.
void save_tuning_rule(const std::string& rule, const host::SystemFiles& files = {});
bool remove_tuning_rule(const host::SystemFiles& files = {});

}  // namespace usbeth::tune
