#include "tune/hooks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "usbeth/error.hpp"

namespace usbeth::tune {
namespace {

constexpr std::string_view hook_heading =
    "# Written by `usbeth tune --persist`, and removed by `usbeth restore`.\n";

bool has_hotplug_d(const host::SystemFiles& files) { return files.exists("/etc/hotplug.d"); }
bool has_local_d(const host::SystemFiles& files) { return files.exists("/etc/local.d"); }

HookFile hook_script(std::string_view path, std::string_view body) {
  return {path, fmt::format("#!/bin/sh\n{}{}\n", hook_heading, body), 0755};
}

// In the background, as events are handled one at a time, and tune waits for a new TAP's driver.
void add_openwrt_hooks(Hooks& hooks, const host::SystemFiles& files) {
  const auto run_if = [](std::string_view condition) {
    return fmt::format("if {}; then\n  {} >/dev/null 2>&1 &\nfi", condition, tuning_script);
  };
  hooks.files.push_back(hook_script(hotplug_hook, run_if(R"([ "$ACTION" = add ])")));
  // An adapter can appear before procd listens. Loopback comes up after that, at every boot.
  hooks.files.push_back(
      hook_script(hotplug_boot_hook, run_if(R"([ "$ACTION $INTERFACE" = "ifup loopback" ])")));
  if (!files.exists("/lib/upgrade/keep.d")) return;
  hooks.files.push_back(
      {sysupgrade_list, fmt::format("{}\n{}\n{}\n{}\n", tuning_script, hotplug_hook,
                                    hotplug_boot_hook, sysupgrade_list)});
}

void add_openrc_hook(Hooks& hooks, const host::SystemFiles& files) {
  hooks.files.push_back(hook_script(openrc_hook, fmt::format("exec {}", tuning_script)));
  const auto runs_local = [&](const std::string& level) {
    const auto services = files.list("/etc/runlevels/" + level);
    return std::ranges::count(services, "local") != 0;
  };
  // Alpine leaves it off. It would also start the user's other scripts, so the choice is theirs.
  if (!runs_local("default") && !runs_local("boot"))
    hooks.to_add.push_back({"tune at boot", "", "rc-update add local default"});
}

}  // namespace

bool uses_udev(const host::SystemFiles& files) {
  if (files.exists("/run/udev/control")) return true;
  // Not its folders of rules, which packages also bring to machines without it.
  const bool installed = files.exists("/bin/udevadm") || files.exists("/usr/bin/udevadm");
  return installed && !has_hotplug_d(files) && !has_local_d(files);
}

std::string make_tuning_rule(const host::Argv& command) {
  for (const auto& word : command) {
    if (host::quote(word) == word) continue;
    throw Error(fmt::format(
        "--persist cannot put '{}' into a udev rule; use a name of letters, digits and -_./",
        word));
  }
  // udev adds every device at boot. Of the virtual ones, only a TAP can be usbeth's.
  return fmt::format(
      "{0}"
      "ACTION==\"add\", SUBSYSTEM==\"net\", DEVPATH!=\"/devices/virtual/*\", {1}\n"
      "ACTION==\"add\", SUBSYSTEM==\"net\", TEST==\"tun_flags\", {1}\n",
      hook_heading, fmt::format("RUN+=\"{} --plugged $env{{IFINDEX}}\"", fmt::join(command, " ")));
}

Hooks choose_hooks(const host::Argv& command, const host::SystemFiles& files) {
  const auto by = [](std::string_view file) {
    return fmt::format("{} repeats this at boot and on replug", file);
  };
  if (uses_udev(files)) return {by(tuning_rule), {{tuning_rule, make_tuning_rule(command)}}};

  // The kernel's event names the new interface. At boot there is none, and 0 stands for any.
  const std::string body =
      fmt::format(R"(exec {} --plugged "${{IFINDEX:-0}}")", host::join_quoted(command));
  Hooks hooks{.files = {hook_script(tuning_script, body)}};
  if (has_hotplug_d(files)) {
    add_openwrt_hooks(hooks, files);
    hooks.what = by(tuning_script) + ", through /etc/hotplug.d";
    return hooks;
  }

  host::Argv callers;
  if (has_local_d(files)) {
    add_openrc_hook(hooks, files);
    callers.push_back(fmt::format(" at boot, through {}", openrc_hook));
  } else {
    hooks.to_add.push_back(
        {"tune at boot", "/etc/inittab", fmt::format("::once:{}", tuning_script)});
  }
  hooks.in_mdev = files.exists(mdev_settings);
  if (hooks.in_mdev) {
    callers.push_back(fmt::format(" on replug, through {}", mdev_settings));
  } else {
    hooks.to_add.push_back({"tune on replug, if mdev runs", std::string(mdev_settings),
                            std::string(mdev_line.substr(0, mdev_line.size() - 1))});
  }
  if (callers.empty()) callers.emplace_back(", but nothing runs it yet");
  hooks.what = fmt::format("{} repeats this{}", tuning_script, fmt::join(callers, ", and"));
  return hooks;
}

}  // namespace usbeth::tune
