#include "tune/persistence.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "usbeth/error.hpp"

namespace usbeth::tune {

std::string make_tuning_rule(const host::Argv& command) {
  for (const auto& word : command) {
    if (host::quote(word) == word) continue;
    throw Error(fmt::format(
        "--persist cannot put '{}' into a udev rule; use a name of letters, digits and -_./",
        word));
  }
  // udev adds every device at boot. Of the virtual ones, only a TAP can be usbeth's.
  return fmt::format(
      "# Written by `usbeth tune --persist`, and removed by `usbeth restore`.\n"
      "ACTION==\"add\", SUBSYSTEM==\"net\", DEVPATH!=\"/devices/virtual/*\", {0}\n"
      "ACTION==\"add\", SUBSYSTEM==\"net\", TEST==\"tun_flags\", {0}\n",
      fmt::format("RUN+=\"{} --plugged $env{{IFINDEX}}\"", fmt::join(command, " ")));
}

void save_tuning_rule(const std::string& rule, const host::SystemFiles& files) {
  const std::filesystem::path path = files.locate(tuning_rule);
  const std::string draft = path.string() + ".new";
  std::error_code ignored;  // writing fails too, and says why
  std::filesystem::create_directories(path.parent_path(), ignored);
  if (!(std::ofstream(draft) << rule).flush() || std::rename(draft.c_str(), path.c_str()) != 0) {
    throw_errno(fmt::format("cannot write {}", tuning_rule));
  }
}

bool remove_tuning_rule(const host::SystemFiles& files) {
  if (!files.exists(tuning_rule)) return false;
  if (std::remove(files.locate(tuning_rule).c_str()) != 0) {
    throw_errno(fmt::format("cannot remove {}", tuning_rule));
  }
  return true;
}

}  // namespace usbeth::tune
