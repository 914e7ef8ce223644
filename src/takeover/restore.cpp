#include "takeover/restore.hpp"

#include "host/process.hpp"
#include "usb/selection.hpp"
#include "usbeth/log.hpp"

namespace usbeth::takeover {

namespace {

// A killed driver's helper has a moment's work left.
void await_helper(std::string_view port) {
  host::wait_until(30, [&] {
    return !undo::Journal(undo::sockets_journal(port)).busy() ||
           undo::Journal(undo::port_journal(port)).busy();
  });
}

}  // namespace

void restore(undo::Report& report, std::span<const ChipFamily> families, bool keep_tuning) {
  const auto adapters = [&] { return usb::find_adapters(usb::list_devices(), families); };
  // Another user's driver has a journal that we cannot see, but its claim shows.
  std::set<std::string> claimed;
  for (const auto& [device, family] : adapters()) {
    if (device.claimed()) claimed.insert(undo::port_journal(device.info.port));
    await_helper(device.info.port);
  }
  undo::Journal::undo_abandoned(report, [&](const std::string& name) {
    if (undo::is_port_journal(name)) {
      return !claimed.contains(name) || undo::Journal(name).busy();
    }
    return undo::is_tap_journal(name) || (undo::is_settings_journal(name) && !keep_tuning);
  });

  for (const auto& [device, family] : adapters()) {
    const std::string name = undo::port_journal(device.info.port);
    undo::Journal journal(name);
    if (journal.busy() || device.claimed()) report.running.insert(undo::describe_journal(name));
    // An adapter that had no driver before its takeover gets none now.
    if (report.finished.contains(name) || report.running.contains(undo::describe_journal(name))) {
      continue;
    }
    undo::rescue_adapter(device, report);
  }
  undo::Journal::undo_abandoned(report, undo::is_sockets_journal);
}

undo::Report restore_before_start(std::string_view port) {
  undo::Report report;
  if (!port.empty()) await_helper(port);
  undo::Journal::undo_abandoned(report, [&](const std::string& name) {
    return undo::is_tap_journal(name) || name == undo::port_journal(port) ||
           name == undo::sockets_journal(port);
  });
  for (const auto& each : report.restored) log::info("after a killed usbeth, restored " + each);
  for (const auto& each : report.failed) log::warning(each);
  return report;
}

}  // namespace usbeth::takeover
