#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>
#include <memory>

#include "base/posix.hpp"
#include "cli/commands.hpp"
#include "host/system_files.hpp"
#include "netlink/tap.hpp"
#include "service/unit_file.hpp"
#include "usbeth/encoding.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::cli {
namespace {

struct UnitArguments {
  std::string name;
  Strings options;
  bool from_systemd = false;
};

// NOLINTBEGIN(concurrency-mt-unsafe): no thread has been started yet

// As systemd does, but it forgives what an editor on Windows adds.
service::UnitFile load_environment(const std::string& bytes) {
  std::string text = boost::replace_all_copy(to_utf8(bytes), "\r\n", "\n");
  if (text.starts_with("\ufeff")) text.erase(0, 3);
  service::UnitFile file = service::parse_unit_file(text);
  for (const auto& [name, value] : file.variables) ::setenv(name.c_str(), value.c_str(), 1);
  return file;
}

Strings options_of_unit(const UnitArguments& unit) {
  const std::string path = fmt::format("/etc/usbeth/{}.conf", unit.name);
  const auto bytes = host::SystemFiles().read(path);
  // Under systemd a drop-in may have named another file.
  if (!bytes && !unit.from_systemd) {
    throw UsageError(
        fmt::format("cannot read {}; it needs a line such as USBETH_OPTIONS=--chip r8153", path));
  }
  const std::string text = bytes.value_or("");
  const auto file = unit.from_systemd ? service::parse_unit_file(text) : load_environment(text);
  try {
    service::check_unit_file(file, std::getenv(service::options_variable) != nullptr);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", path, error.what()));
  }

  Strings words{"--tap", unit.name};
  append(words, unit.options);
  if (!unit.from_systemd) {
    append(words, service::split_unit_options(environment_variable(service::options_variable)));
  }
  // A file from release 0.1.0 may have it.
  if (std::erase(words, "--no-window-clamp") != 0) {
    log::info(fmt::format("--no-window-clamp is no longer needed; remove it from {}", path));
  }
  return words;
}

// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

Action add_unit(CLI::App& app) {
  const auto unit = std::make_shared<UnitArguments>();
  app.add_option("NAME", unit->name,
                 "The adapter's interface, or a TAP's name that starts with tap")
      ->each(netlink::check_tap_name)
      ->required();
  app.add_option("OPTION", unit->options, "After --: more of the driver's options");
  app.add_flag("--from-systemd", unit->from_systemd,
               "systemd has read the file, and its options follow; only check it");
  app.footer(
      "The systemd units and usbeth-run call this. It takes no adapter but the one called NAME,\n"
      "unless the options have --port, or NAME starts with tap.\n\n"
      "Example:\n  sudo usbeth unit eth1");
  return [unit] { return drive_as_unit(options_of_unit(*unit)); };
}

}  // namespace usbeth::cli
