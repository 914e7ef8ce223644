#include "takeover/clear_up.hpp"

#include <fmt/core.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <set>

#include "netlink/namespaces.hpp"
#include "netlink/network_manager.hpp"
#include "takeover/hand_back.hpp"
#include "takeover/tap_record.hpp"
#include "usb/selection.hpp"
#include "usbeth/log.hpp"

namespace usbeth::takeover {
namespace {

constexpr std::string_view adapter_prefix = "port-";

void add_failures(ClearUp& report, const std::vector<std::string>& problems) {
  report.failed.insert(report.failed.end(), problems.begin(), problems.end());
}

template <typename Saved>
std::optional<Saved> load_record(const Record& record, ClearUp& report) {
  const auto text = record.read();
  if (!text) return std::nullopt;
  if (Saved saved; decode(*text, saved)) return saved;
  report.failed.push_back(
      fmt::format("{} is damaged, or from another version of usbeth, so what it holds is not "
                  "restored; set that by hand, and delete the file",
                  printable(record.path())));
  return std::nullopt;
}

void clear_up_taps(ClearUp& report) {
  for (const auto& name : list_records(tap_record_prefix())) {
    Record record(name);
    const std::string tap = "the TAP " + printable(name.substr(tap_record_prefix().size()));
    if (record.busy()) report.running.push_back(tap);
    const auto snapshot = load_record<TapSnapshot>(record, report);
    if (!snapshot) continue;
    try {
      add_failures(report, restore_tap(*snapshot));
      report.restored.push_back(tap);
      record.remove();
    } catch (const Error& error) {
      report.failed.emplace_back(error.what());
    }
  }
}

// After a replug, the user or a network manager may have done so. Theirs is the later word.
bool is_set_up_again(const usb::Device& adapter) {
  const int index = usb::find_again(adapter.info).value_or(usb::Device{}).network_index;
  netlink::Netlink netlink;
  const auto link = netlink::find_link(netlink, index);
  if (!link) return false;
  return link->master != 0 || std::ranges::any_of(netlink::list_addresses(netlink, index),
                                                  [](const netlink::Address& each) {
                                                    return each.scope != RT_SCOPE_LINK;
                                                  });
}

void clear_up_adapter(Record& record, ClearUp& report) {
  auto snapshot = load_record<Snapshot>(record, report);
  if (!snapshot) return;
  const std::string& port = snapshot->device.info.port;
  std::string what = fmt::format("the adapter on port {}", printable(port));
  bool elsewhere = false;
  if (snapshot->network) {
    elsewhere = snapshot->network_namespace != netlink::this_network_namespace();
    if (is_set_up_again(snapshot->device)) {
      what += ", whose interface is set up already and stays as it is";
      snapshot->network.reset();
      elsewhere = false;
    } else if (elsewhere) {
      snapshot->network.reset();
    } else {
      what += " as " + printable(snapshot->network->base.link.name);
    }
  }
  const HandBack result = restore(*snapshot);
  add_failures(report, result.problems);
  if (result.adapter == HandBack::Adapter::away) {
    report.failed.push_back(
        fmt::format("the adapter that was on port {} is not there; plug it in and run `usbeth "
                    "restore`, or delete {}",
                    printable(port), printable(record.path())));
  }
  if (result.adapter != HandBack::Adapter::given_back) return;
  report.restored.push_back(what);
  if (elsewhere) {
    report.failed.push_back(
        fmt::format("its network settings belong to another network namespace; run `usbeth "
                    "restore` there, or delete {}",
                    printable(record.path())));
  } else {
    record.remove();
  }
}

void clear_up_driverless(const usb::Device& device, ClearUp& report) {
  if (device.interfaces.empty() || device.claimed() || !device.kernel_driver().empty()) return;
  try {
    give_to_kernel(device);
    report.restored.push_back(
        fmt::format("the kernel's driver on port {}, without network settings", device.info.port));
  } catch (const Error& error) {
    report.failed.emplace_back(error.what());
  }
}

void log_clear_up(const ClearUp& report) {
  for (const auto& each : report.restored) log::info("after a killed usbeth, restored " + each);
  for (const auto& each : report.failed) log::warning(each);
}

}  // namespace

std::string adapter_record_name(std::string_view port) {
  return fmt::format("{}{}", adapter_prefix, port);
}

ClearUp clear_up(std::span<const ChipFamily> families) {
  ClearUp report;
  // First, as a TAP may hold the routes and the VLANs that an interface is to get back.
  clear_up_taps(report);
  try {
    for (const auto& name : netlink::network_manager::remove_idle_stand_ins()) {
      report.restored.push_back(fmt::format("NetworkManager's profiles, by deleting '{}'", name));
    }
  } catch (const Error& error) {
    report.failed.emplace_back(error.what());
  }

  std::set<std::string> known;
  for (const auto& adapter : usb::find_adapters(usb::list_devices(), families)) {
    known.insert(adapter.device.info.port);
  }
  std::set<std::string> ports = known;
  for (const auto& name : list_records(adapter_prefix)) {
    ports.insert(name.substr(adapter_prefix.size()));
  }
  for (const auto& port : ports) {
    Record record(adapter_record_name(port));
    const auto device = usb::find_device(port);
    // A claim without a lock is another user's driver, or one that could keep no record.
    if (record.busy() || (device && device->claimed())) {
      report.running.push_back(fmt::format("the adapter on port {}", printable(port)));
      continue;
    }
    const bool recorded = record.read().has_value();
    clear_up_adapter(record, report);
    // One that its record shows to have had no driver is to stay so.
    if (!known.contains(port) || (recorded && !record.read())) continue;
    if (const auto now = usb::find_device(port)) clear_up_driverless(*now, report);
  }
  return report;
}

void clear_up_taps_before_start() {
  ClearUp report;
  clear_up_taps(report);
  log_clear_up(report);
}

bool clear_up_before_start(Record& record, const usb::Device& device) {
  if (!record.read()) return false;
  ClearUp report;
  clear_up_adapter(record, report);
  if (record.read()) {
    report.failed.push_back("that record is now " + printable(record.set_aside()));
    clear_up_driverless(usb::find_again(device.info).value_or(device), report);
  }
  log_clear_up(report);
  return true;
}

}  // namespace usbeth::takeover
