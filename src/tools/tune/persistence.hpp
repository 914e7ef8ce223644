// Keeps tuning across reboots and replugs, by hooks that run `usbeth tune` again. A journal would
// not outlast a reboot, so the files have fixed names, which `usbeth restore` removes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/argv.hpp"
#include "host/system_files.hpp"
#include "tune/hooks.hpp"
#include "tune/tuning.hpp"
#include "undo/journal.hpp"

namespace usbeth::tune {

inline constexpr std::string_view program_copy = "/lib/udev/usbeth-tune";
// For the archive, which is many files, and for machines without udev.
inline constexpr std::string_view folder_copy = "/lib/usbeth-tune";

// Whether no user but root can change the file, or put another in its place.
bool only_root_can_change(const std::string& path);

struct Persistence {
  Outcome outcome;
  std::vector<LineToAdd> to_add;
};

// Writes the hooks for these arguments of this program. Root will run the program at each boot, so
// if another user could replace it, they run a copy. A failure is reported, never thrown.
Persistence persist(const host::Argv& arguments, bool dry_run);
// Replaces any earlier ones. Throws Error.
void install_hooks(const Hooks& hooks, const host::SystemFiles& files);

bool is_persisting(const host::SystemFiles& files = {});
void stop_persisting(undo::Report& report, const host::SystemFiles& files = {});

}  // namespace usbeth::tune
