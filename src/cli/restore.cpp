#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "control/client.hpp"
#include "drivers/families.hpp"
#include "takeover/clear_up.hpp"
#include "tune/persistence.hpp"
#include "undo/journal.hpp"
#include "usbeth/log.hpp"

namespace usbeth::cli {
namespace {

void end_persistent_tuning(takeover::ClearUp& report) {
  try {
    if (tune::remove_tuning_rule()) {
      report.restored.push_back(fmt::format("udev's rules, by deleting {}", tune::tuning_rule));
    }
  } catch (const Error& error) {
    report.failed.emplace_back(error.what());
  }
}

takeover::ClearUp restore_everything(bool keep_tuning) {
  takeover::ClearUp report;
  // First, or udev would tune the interfaces that now come back.
  if (!keep_tuning) end_persistent_tuning(report);
  const takeover::ClearUp adapters = takeover::clear_up(drivers::families());
  append(report.restored, adapters.restored);
  append(report.failed, adapters.failed);
  report.running = adapters.running;
  if (!keep_tuning) {  // last, because the journals name those interfaces
    const undo::UndoReport settings = undo::undo_abandoned_journals();
    append(report.restored, settings.restored);
    append(report.failed, settings.failed);
  }
  for (const auto& tap : control::driven_taps()) {
    const std::string running = "the TAP " + tap;
    if (std::ranges::count(report.running, running) == 0) report.running.push_back(running);
  }
  for (auto* lines : {&report.restored, &report.running, &report.failed}) {
    for (auto& line : *lines) line = printable(line);
  }
  return report;
}

void print_clear_up(const takeover::ClearUp& report) {
  for (const auto& each : report.restored) fmt::print("restored {}\n", each);
  for (const auto& each : report.running) {
    fmt::print("left alone: {}, which a running usbeth or another program holds\n", each);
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
    const takeover::ClearUp report = restore_everything(*keep_tuning);
    if (*json) {
      const nlohmann::ordered_json document{
          {"restored", report.restored}, {"running", report.running}, {"failed", report.failed}};
      fmt::print("{}\n", document.dump(2));
    } else {
      print_clear_up(report);
    }
    return report.failed.empty() ? 0 : 1;
  };
}

}  // namespace usbeth::cli
