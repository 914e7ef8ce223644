#include "tune/persistence.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::tune {
namespace {

namespace fs = std::filesystem;

void install_file(const fs::path& path, std::string_view content, unsigned mode) {
  host::make_folders(path.parent_path());
  if (const auto error = host::replace_file(path, content, mode)) {
    throw Error(fmt::format("cannot write {}: {}", path.string(), error.message()));
  }
}

// From the running program, as its path may lead to another by now.
void install_copy() {
  const fs::path folder = fs::path(program_copy).parent_path();
  if (fs::exists(folder) && !only_root_can_change(fs::canonical(folder))) {
    throw Error(fmt::format("other users could replace both this program and {}; install usbeth",
                            program_copy));
  }
  std::ostringstream program;
  if (!(program << std::ifstream("/proc/self/exe").rdbuf()))
    throw_errno("cannot read this program");
  install_file(program_copy, program.view(), 0755);
  log::info(fmt::format("another user could replace this program, so udev will run a copy: {}",
                        program_copy));
}

}  // namespace

bool only_root_can_change(const std::string& path) {
  fs::path step;
  for (const auto& part : fs::path(path)) {
    step /= part;
    struct stat file{};
    if (::lstat(step.c_str(), &file) != 0) return false;
    if (file.st_uid != 0 || (file.st_mode & (S_IWGRP | S_IWOTH)) != 0) return false;
  }
  return true;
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
      "# Written by `usbeth tune --persist`, and removed by `usbeth restore`.\n"
      "ACTION==\"add\", SUBSYSTEM==\"net\", DEVPATH!=\"/devices/virtual/*\", {0}\n"
      "ACTION==\"add\", SUBSYSTEM==\"net\", TEST==\"tun_flags\", {0}\n",
      fmt::format("RUN+=\"{} --plugged $env{{IFINDEX}}\"", fmt::join(command, " ")));
}

void persist(const host::Argv& arguments, bool dry_run) {
  const std::string program = fs::read_symlink("/proc/self/exe");
  const bool trusted = only_root_can_change(program);
  host::Argv command{trusted ? program : std::string(program_copy)};
  append(command, arguments);
  const std::string rule = make_tuning_rule(command);
  if (dry_run) return;
  if (!trusted) install_copy();
  install_file(tuning_rule, rule, 0644);
}

void stop_persisting(undo::Report& report) {
  for (const std::string_view file : {tuning_rule, program_copy}) {
    for (const char* draft : {"", ".new"}) {
      const std::string path = std::string(file) + draft;
      std::error_code error;
      if (!fs::exists(path, error)) continue;
      if (fs::remove(path, error)) report.restored.push_back("udev's files, by deleting " + path);
      if (error)
        report.failed.push_back(fmt::format("cannot remove {}: {}", path, error.message()));
    }
  }
}

}  // namespace usbeth::tune
