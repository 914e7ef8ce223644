#include "takeover/driver_switch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/process.hpp"
#include "host/threads.hpp"
#include "takeover/carry_back.hpp"
#include "takeover/restore.hpp"
#include "usbeth/log.hpp"

namespace usbeth::takeover {
namespace {

usb::ConfiguredInterface find_target(const usb::Adapter& adapter, const KernelDriver& driver) {
  if (driver.binds_to == usb::InterfaceKind::vendor &&
      std::ranges::count(driver.families, adapter.family->name) == 0) {
    throw Error(fmt::format("{} is not a driver for the {}", driver.name, adapter.family->title));
  }
  const auto target = usb::find_interface(adapter.device, driver.binds_to);
  if (!target) throw Error(fmt::format("the adapter has no USB configuration for {}", driver.name));
  if (target->configuration == adapter.device.configuration) {
    throw Error(fmt::format("the kernel gives the configuration for {} to {}", driver.name,
                            adapter.device.kernel_driver()));
  }
  return *target;
}

void require_module(const KernelDriver& driver) {
  const std::string name(driver.name);
  const auto loaded = [&] { return host::SystemFiles().exists("/sys/bus/usb/drivers/" + name); };
  if (loaded()) return;
  if (name == "r8152") {
    throw Error(
        "r8152 is not loaded, and loading it takes every Realtek adapter from its present driver; "
        "run `modprobe r8152` first");
  }
  host::output_if_any({"modprobe", "-b", name});
  if (!loaded()) throw Error(fmt::format("the module {} is missing or blacklisted", name));
}

// Most of what ethtool sets belongs to one driver. These mean the same under each.
netlink::DriverTuning portable_part_of(const netlink::DriverTuning& tuning) {
  netlink::DriverTuning portable{.files = tuning.files};
  std::erase_if(portable.files,
                [](const auto& file) { return !file.first.starts_with("queues/"); });
  for (const auto& [group, members] : netlink::feature_groups()) {
    if (netlink::is_switched_off(tuning, group)) append(portable.features_off, members);
  }
  return portable;
}

// As if the adapter had been taken from that driver.
undo::TakenAdapter as_under(const KernelDriver& driver, const SwitchPlan& plan,
                            const usb::Device& device) {
  Inspection found = plan.found;
  found.network.base.link.gso_max_size = 0;  // each driver has a limit of its own
  undo::TakenAdapter wanted = found.journal_entry(device);
  wanted.device.configuration = plan.target.configuration;
  wanted.device.interfaces = {{plan.target.number, std::string(driver.name)}};
  wanted.tuning = portable_part_of(found.tuning);
  return wanted;
}

}  // namespace

SwitchPlan plan_switch(const usb::Adapter& adapter, const KernelDriver& driver, Consent consent) {
  const usb::Device& device = adapter.device;
  const usb::ConfiguredInterface target = find_target(adapter, driver);
  for (const usb::Interface& each : device.interfaces) {
    if (each.driver.empty() || each.driver == device.kernel_driver()) continue;
    throw Error(fmt::format("a switch would also take the device from {}", each.driver));
  }
  netlink::Netlink netlink;
  const auto link = netlink::find_link(netlink, device.network_index);
  if (!link || link->name != device.network_interface)
    throw Error("the adapter has no interface in this network namespace");
  if (target.max_mtu) check_mtu(*link, adapter.family->title, *target.max_mtu, driver.name);
  SwitchPlan plan{target, inspect(*link, "", true, consent)};
  require_module(driver);
  return plan;
}

Strings DriverSwitch::start(std::span<const ChipFamily> families, const KernelDriver& driver,
                            Consent consent) {
  // What a failed hand-back has left in the journal is the only record of the first settings.
  if (const Strings failed = restore_before_start(port_).failed; !failed.empty())
    throw Error(failed.front());
  const usb::Adapter adapter = usb::select_adapter(usb::list_devices(), families, {.port = port_});
  const usb::Device& device = adapter.device;
  const SwitchPlan plan = plan_switch(adapter, driver, consent);

  const host::StopSignalsDeferred deferred;
  undo::remember(journal_, undo::ThreadCores{host::napi_thread(device.network_interface)});
  undo::TakenAdapter taken = plan.found.journal_entry(device);
  journal_.record(taken);
  undo::Report report;
  const auto present = [&] { return usb::find_again(device.info).value_or(usb::Device{}); };
  try {
    undo::hand_to_driver(as_under(driver, plan, device), device, report);
  } catch (const Error& error) {
    if (present().configuration != plan.target.configuration || !present().kernel_driver().empty())
      throw;
    log::debug(error.what());
  }
  const usb::Device now = present();
  if (now.kernel_driver() != driver.name) {
    throw Error(
        fmt::format("{} does not bind to this adapter{}", driver.name,
                    now.kernel_driver().empty() ? "" : "; " + now.kernel_driver() + " does"));
  }
  if (!report.failed.empty() && !consent.force) {
    throw Error(fmt::format("not every setting holds under {} ({}); --force would go on",
                            driver.name, report.failed.front()));
  }
  if (report.failed.empty()) taken_ = std::move(taken);
  index_ = now.network_index;
  Strings warnings = plan.found.warnings;
  append(warnings, report.failed);
  return warnings;
}

void DriverSwitch::note_leases() {
  if (!taken_ || !taken_->network || taken_->leases.empty()) return;
  try {
    undo::TakenAdapter renewed = *taken_;
    renewed.network = with_lease_of(netlink::save_network_state(index_), {}, *taken_->network);
    renewed.leases = netlink::still_kept(taken_->leases);
    // After an unplug, what was read may be half gone.
    if (netlink::Netlink netlink; netlink::find_link(netlink, index_)) journal_.amend(renewed);
  } catch (const Error& error) {
    log::debug(error.what());
  }
}

bool DriverSwitch::hand_back() {
  note_leases();
  taken_.reset();
  const bool restored = journal_.undo();
  // A switch that failed halfway has left sockets parked.
  undo::Report report;
  undo::Journal::undo_abandoned(
      report, [this](const std::string& name) { return name == undo::sockets_journal(port_); });
  for (const auto& each : report.failed) log::warning(each);
  return restored && report.failed.empty();
}

}  // namespace usbeth::takeover
