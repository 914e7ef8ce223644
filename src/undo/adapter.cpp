// Gives an adapter back: its USB configuration, the kernel's driver, and then the interface.
#include <fmt/core.h>

#include "host/process.hpp"
#include "netlink/fence.hpp"
#include "netlink/identity.hpp"
#include "netlink/interface_users.hpp"
#include "netlink/namespaces.hpp"
#include "undo/format.hpp"
#include "undo/interface.hpp"
#include "undo/programs.hpp"
#include "undo/revert.hpp"
#include "usb/adapter_source.hpp"
#include "usbeth/log.hpp"

namespace usbeth::undo {
namespace {

// How many seconds to wait for each.
constexpr double adapter_wait = 3;  // it may be on its way back from a reset
constexpr double interface_wait = 10;
constexpr double child_wait = 90;
constexpr double unplug_notice = 1;  // requests fail a moment before the kernel drops the device

constexpr int replugs = 5;

// Or is absent. Each arrival gets a new address on the bus.
bool was_replugged(const usb::Device& adapter) {
  return usb::find_again(adapter.info).value_or(usb::Device{}).address != adapter.address;
}

// Returns the index, which a rename does not change.
int wait_for_interface(const usb::Device& adapter) {
  int index = 0;
  if (!host::wait_until(interface_wait, [&] {
        if (was_replugged(adapter)) throw Error("the adapter was unplugged");
        index = usb::find_again(adapter.info).value_or(usb::Device{}).network_index;
        return index != 0;
      })) {
    throw Error(fmt::format("no interface came back on port {}; see dmesg, and replug the adapter",
                            adapter.info.port));
  }
  return index;
}

// Up for as long as it lives, unless the interface's hooks are back before.
class Fence {
 public:
  Fence(const netlink::NetworkState& state, int present_index) : id_(state.base.link.index) {
    netlink::Netlink netlink;
    const auto links = netlink::list_links(netlink);
    std::set<int> others;
    for (const netlink::Link& link : links) others.insert(link.index);
    for (const netlink::Link& link : netlink::with_stacked(links, present_index))
      others.erase(link.index);
    for (const auto* each : state.interfaces()) others.erase(each->link.index);
    netlink::raise_fence(id_, others);
  }
  ~Fence() {
    try {
      netlink::lower_fence(id_);
    } catch (const std::exception& error) {
      log::debug(error.what());
    }
  }

 private:
  int id_;
};

void hand_back(const TakenAdapter& taken, const usb::Device& now, Replay& replay) {
  const usb::Device& found = taken.device;
  const std::string what = "the adapter on port " + found.info.port;
  // Once a replay has begun, whatever the interface has may be only a part of our own work.
  if (!replay.half_undone && now.configuration == found.configuration) {
    const bool untouched =
        now.network_index == found.network_index && now.kernel_driver() == found.kernel_driver();
    if (untouched) return;
    // The user or a network manager may have set it up after a replug.
    if (!replay.by_owner && netlink::is_set_up(now.network_index)) {
      replay.report.restored.push_back(what + ", whose interface is set up already and stays so");
      if (taken.network) check_firewall(*taken.network, now.network_index, replay.report);
      return;
    }
  }
  if (taken.network && taken.network_namespace != netlink::this_network_namespace()) {
    usb::restore_adapter(found);
    throw Error(
        fmt::format("the network settings of {} belong to another network namespace; run `usbeth "
                    "restore` there",
                    what));
  }
  replay.mark_half_undone();
  // A driver that was killed may have left the chip hung.
  if (!replay.by_owner) usb::reset_if_unused(now);
  hand_to_driver(taken, now, replay.report);
  replay.report.restored.push_back(taken.network ? what + " as " + taken.network->base.link.name
                                                 : what);
}

}  // namespace

void hand_to_driver(const TakenAdapter& wanted, const usb::Device& now, Report& report) {
  if (!wanted.network) return usb::restore_adapter(wanted.device);
  const Fence fence(*wanted.network, now.network_index);
  std::optional<ProgramCarrier> programs;
  if (now.network_index != 0 && now.configuration != wanted.device.configuration)
    programs.emplace(now, wanted.network->base.link.name, report);
  usb::restore_adapter(wanted.device);
  restore_interface(wanted, wait_for_interface(now), report);
  if (programs) programs->mend(report);
}

void revert(const TakenAdapter& taken, Replay& replay) {
  const UsbDeviceInfo& adapter = taken.device.info;
  std::optional<usb::Device> now;
  const auto present = [&] { return (now = usb::find_again(adapter)).has_value(); };
  // A replug on the way takes the interface and all that it has got so far, so that starts over.
  for (int tries_left = replugs; host::wait_until(adapter_wait, present); --tries_left) {
    const Report before = replay.report;
    const auto is_final = [&](double patience) {
      return tries_left == 0 || !host::wait_until(patience, [&] { return was_replugged(*now); });
    };
    try {
      hand_back(taken, *now, replay);
      if (is_final(replay.report.failed == before.failed ? 0 : unplug_notice)) return;
    } catch (const Error&) {
      if (is_final(unplug_notice)) throw;
    }
    replay.report = before;
    replay.half_undone = true;
  }
  if (taken.network) netlink::lower_fence(taken.network->base.link.index);  // a killed usbeth's
  if (!replay.by_owner) {
    throw Error(fmt::format(
        "the adapter that was on port {} is not there; plug it in and run `usbeth restore`, or "
        "delete {}/journal/{}.undo",
        adapter.port, runtime_folder(replay.files), port_journal(adapter.port)));
  }
  log::info(
      fmt::format("the adapter is no longer in port {}; the kernel will take it when it is "
                  "plugged in, as a new interface",
                  adapter.port));
}

// A child whose parent was killed gives the adapter back by itself, and one that died does not.
void revert(const ChildDriver& child, Replay& replay) {
  std::set<std::string> names{port_journal(child.port), tap_journal(child.tap),
                              sockets_journal(child.port)};
  std::erase_if(names, [&](const std::string& name) { return replay.locked.contains(name); });
  for (const auto& name : names) {
    if (!host::wait_until(child_wait, [&] { return !Journal(name).busy(); })) {
      throw Error(describe_journal(name) + " is still in use; stop that usbeth first");
    }
    replay.report.running.erase(describe_journal(name));
  }
  Journal::undo_abandoned(replay.report, [&](const auto& name) { return names.contains(name); });
}

Strings add_again(const ManualAddresses& manual) {
  host::pause(1);  // for NetworkManager to finish clearing it
  netlink::Netlink netlink;
  const netlink::Link& found = manual.network.base.link;
  const auto link = netlink::find_link(netlink, found.name);
  if (!link) throw Missing(found.name + " has gone");
  if (found.up) netlink::change_link(netlink, link->index, {.up = true});
  return netlink::add_addresses_and_routes(manual.network, link->index);
}

void revert(const ManualAddresses& manual, Replay& replay) {
  append(replay.report.failed, add_again(manual));
}

void rescue_adapter(const usb::Device& device, Report& report) {
  if (device.interfaces.empty() || device.claimed() || !device.kernel_driver().empty()) return;
  usb::Device wanted = device;
  // A driver that needs more interfaces than the first takes them itself.
  wanted.interfaces = {{device.interfaces[0].number, "the kernel"}};
  try {
    usb::restore_adapter(wanted);
    netlink::await_udev(wait_for_interface(device));
    report.restored.push_back(
        fmt::format("the kernel's driver on port {}, without network settings", device.info.port));
  } catch (const Error& error) {
    report.failed.emplace_back(error.what());
  }
}

}  // namespace usbeth::undo
