// What can run a command at boot and when an interface appears: udev, OpenWrt's hotplug.d, OpenRC's
// local.d, or mdev. All but udev run one script, which holds the command.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "host/argv.hpp"
#include "host/system_files.hpp"

namespace usbeth::tune {

inline constexpr std::string_view tuning_rule = "/etc/udev/rules.d/90-usbeth-tune.rules";
inline constexpr std::string_view tuning_script = "/etc/usbeth/tune";
inline constexpr std::string_view hotplug_hook = "/etc/hotplug.d/net/90-usbeth-tune";
inline constexpr std::string_view hotplug_boot_hook = "/etc/hotplug.d/iface/90-usbeth-tune";
inline constexpr std::string_view sysupgrade_list = "/lib/upgrade/keep.d/usbeth-tune";
inline constexpr std::string_view openrc_hook = "/etc/local.d/usbeth-tune.start";
// packaging/upgrade.sh lists these too.
inline constexpr std::array hook_files{tuning_rule,       tuning_script,   hotplug_hook,
                                       hotplug_boot_hook, sysupgrade_list, openrc_hook};

// The machine's own file, in which usbeth has one line.
inline constexpr std::string_view mdev_settings = "/etc/mdev.conf";
// It must come first, as mdev stops at a rule that matches. Its '-' lets mdev go on.
inline constexpr std::string_view mdev_line =
    "-SUBSYSTEM=net;.* 0:0 600 @/etc/usbeth/tune >/dev/null 2>&1 &\n";

struct HookFile {
  std::string_view path;
  std::string content;
  unsigned mode = 0644;
};

// What is left for the user to do.
struct LineToAdd {
  std::string purpose;  // such as "tune at boot"
  std::string file;     // empty if the line is a command to run
  std::string line;
};

struct Hooks {
  std::string what;  // for the user
  std::vector<HookFile> files;
  bool in_mdev = false;
  std::vector<LineToAdd> to_add;
};

bool uses_udev(const host::SystemFiles& files);

// The rule adds `--plugged INDEX` to the command. Throws Error for a word that udev would not pass
// on as it is.
std::string make_tuning_rule(const host::Argv& command);

// Those that suit this machine. Throws Error as make_tuning_rule does.
Hooks choose_hooks(const host::Argv& command, const host::SystemFiles& files);

}  // namespace usbeth::tune
