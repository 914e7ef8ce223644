#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "base/json.hpp"
#include "cli/commands.hpp"
#include "control/client.hpp"
#include "drivers/families.hpp"
#include "takeover/restore.hpp"
#include "tune/persistence.hpp"
#include "usbeth/log.hpp"

namespace usbeth::cli {
namespace {

undo::Report restore_everything(bool keep_tuning) {
  undo::Report report;
  // First, or the interfaces that now come back would be tuned.
  if (!keep_tuning) tune::stop_persisting(report);
  takeover::restore(report, drivers::families(), keep_tuning);
  for (const auto& tap : control::driven_taps()) {
    report.running.insert(undo::describe_journal(undo::tap_journal(tap)));
  }
  return report;
}

void print_restored(const undo::Report& report) {
  for (const auto& each : report.restored) fmt::print("restored {}\n", printable(each));
  for (const auto& each : report.running) {
    fmt::print("left alone: {}, which a running usbeth or another program holds\n",
               printable(each));
  }
  if (report.restored.empty() && report.failed.empty()) fmt::print("nothing to restore\n");
  for (const auto& each : report.failed) log::error(each);
}

}  // namespace

Action add_restore(CLI::App& app) {
  const auto json = std::make_shared<bool>(false);
  const auto keep_tuning = std::make_shared<bool>(false);
  app.add_flag("--keep-tuning", *keep_tuning,
               "Only adapters and TAPs; leave system settings alone");
  app.add_flag("--json", *json, "Print JSON");
  app.footer(
      "Gives adapters back to the kernel with their network settings, and puts persistent TAPs\n"
      "and system settings, those of usbeth tune too, back as they were. A running usbeth is left "
      "alone.\n\n"
      "Example:\n  sudo usbeth restore");
  return [json, keep_tuning] {
    const undo::Report report = restore_everything(*keep_tuning);
    if (*json) {
      fmt::print("{}", json_text({{"restored", report.restored},
                                  {"running", report.running},
                                  {"failed", report.failed}}));
    } else {
      print_restored(report);
    }
    return report.failed.empty() ? 0 : 1;
  };
}

}  // namespace usbeth::cli
