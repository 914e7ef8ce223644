// Keeps tuning across reboots and replugs, by a udev rule that runs `usbeth tune` again. A journal
// would not outlast a reboot, so the two files have fixed names, which `usbeth restore` removes.
#pragma once

#include <string_view>

#include "host/argv.hpp"
#include "undo/journal.hpp"

namespace usbeth::tune {

inline constexpr std::string_view tuning_rule = "/etc/udev/rules.d/90-usbeth-tune.rules";
inline constexpr std::string_view program_copy = "/lib/udev/usbeth-tune";

// Whether no user but root can change the file, or put another in its place.
bool only_root_can_change(const std::string& path);

// The rule adds `--plugged INDEX` to the command. Throws Error for a word that udev would not pass
// on as it is.
std::string make_tuning_rule(const host::Argv& command);

// Writes the rule for these arguments of this program. Root will run the program at each boot, so
// if another user could replace it, the rule runs a copy. Throws Error.
void persist(const host::Argv& arguments, bool dry_run);
void stop_persisting(undo::Report& report);

}  // namespace usbeth::tune
