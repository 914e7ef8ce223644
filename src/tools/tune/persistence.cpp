#include "tune/persistence.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "host/own_program.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::tune {
namespace {

namespace fs = std::filesystem;

std::string whole_file(const fs::path& path) {
  const std::ifstream file(path);
  if (!file) throw_errno("cannot read " + path.string());
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

void install_file(const fs::path& path, std::string_view content, unsigned mode) {
  host::make_folders(path.parent_path());
  if (const auto error = host::replace_file(path, content, mode)) {
    throw Error(fmt::format("cannot write {}: {}", path.string(), error.message()));
  }
}

// The files that this program consists of.
std::vector<fs::path> own_files() {
  std::vector<fs::path> all{host::own_program()};
  if (const auto archive = host::own_archive()) {
    for (const auto& entry : fs::recursive_directory_iterator(*archive / "lib")) {
      if (!entry.is_directory()) all.push_back(entry.path());
    }
  }
  return all;
}

void install_copy(const fs::path& copy) {
  const fs::path folder = copy.parent_path();
  const fs::path existing = fs::exists(folder) ? folder : folder.parent_path();
  if (fs::exists(existing) && !only_root_can_change(fs::canonical(existing))) {
    throw Error(fmt::format("other users could replace both this program and {}; install usbeth",
                            copy.string()));
  }
  if (const auto archive = host::own_archive()) {
    for (const auto& file : own_files())
      install_file(folder / file.lexically_relative(*archive), whole_file(file), 0755);
  } else {
    // From the running program, as its path may lead to another by now.
    install_file(copy, whole_file("/proc/self/exe"), 0755);
  }
  log::info(fmt::format("another user could replace this program, so a copy will be run: {}",
                        copy.string()));
}

// Leaves the rest of the file as it is. Returns whether that was a change.
bool set_mdev_line(bool wanted, const host::SystemFiles& files) {
  std::error_code absent;
  const fs::path path = fs::canonical(files.locate(mdev_settings), absent);
  if (absent || ::access(path.c_str(), R_OK) != 0) return false;
  const std::string before = whole_file(path);
  std::string after = before;
  if (const auto found = ("\n" + after).find(fmt::format("\n{}", mdev_line)); found != after.npos)
    after.erase(found, mdev_line.size());
  if (wanted) after.insert(0, mdev_line);
  if (after == before) return false;
  install_file(path, after, static_cast<unsigned>(fs::status(path).permissions()));
  return true;
}

void remove_with_draft(std::string_view file, undo::Report& report,
                       const host::SystemFiles& files) {
  const bool of_udev = file == tuning_rule || file == program_copy;
  for (const char* draft : {"", ".new"}) {
    const std::string path = std::string(file) + draft;
    if (!files.exists(path)) continue;
    std::error_code error;
    fs::remove_all(files.locate(path), error);
    if (error) {
      report.failed.push_back(fmt::format("cannot remove {}: {}", path, error.message()));
      continue;
    }
    report.restored.push_back(
        fmt::format("{} files, by deleting {}", of_udev ? "udev's" : "the boot's", path));
    // Only if nothing else is in it.
    if (file == tuning_script) ::rmdir(fs::path(files.locate(file)).parent_path().c_str());
  }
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

void install_hooks(const Hooks& hooks, const host::SystemFiles& files) {
  for (const auto& [path, content, mode] : hooks.files)
    install_file(files.locate(path), content, mode);
  if (hooks.in_mdev) set_mdev_line(true, files);
  // The machine may have gained or lost udev since, and the old options must not run as well.
  undo::Report ignored;
  for (const std::string_view file : hook_files) {
    if (std::ranges::count(hooks.files, file, &HookFile::path) == 0)
      remove_with_draft(file, ignored, files);
  }
}

Persistence persist(const host::Argv& arguments, bool dry_run) {
  const host::SystemFiles files;
  const auto command_of = [&](const fs::path& program) {
    host::Argv command{program};
    append(command, arguments);
    return command;
  };
  try {
    const bool trusted = std::ranges::all_of(own_files(), only_root_can_change);
    const fs::path copy = uses_udev(files) && !host::own_archive()
                              ? fs::path(program_copy)
                              : fs::path(folder_copy) / "usbeth";
    const Hooks hooks = choose_hooks(command_of(trusted ? host::own_program() : copy), files);
    if (!dry_run && !trusted) install_copy(copy);
    if (!dry_run) install_hooks(hooks, files);
    return {{hooks.what}, hooks.to_add};
  } catch (const std::runtime_error& error) {
    return {{"repeating this at boot and on replug", error.what()},
            {{"tune at boot", "a script that root runs at boot",
              host::join_quoted(command_of(host::own_program()))}}};
  }
}

bool is_persisting(const host::SystemFiles& files) {
  return files.exists(tuning_rule) || files.exists(tuning_script);
}

void stop_persisting(undo::Report& report, const host::SystemFiles& files) {
  try {
    if (set_mdev_line(false, files))
      report.restored.push_back(fmt::format("{}, by deleting usbeth's line", mdev_settings));
  } catch (const Error& error) {
    report.failed.emplace_back(error.what());
  }
  for (const std::string_view file : hook_files) remove_with_draft(file, report, files);
  for (const std::string_view copy : {program_copy, folder_copy})
    remove_with_draft(copy, report, files);
}

}  // namespace usbeth::tune
