#include "rig/setup.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>

#include "board/control.hpp"
#include "drivers/families.hpp"
#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "netlink/ethtool.hpp"
#include "netlink/link.hpp"
#include "netlink/qdisc.hpp"
#include "observe/target.hpp"
#include "result/metrics.hpp"
#include "tune/tuning.hpp"
#include "usb/discovery.hpp"
#include "usb/selection.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

// Device-tree strings end in a zero.
std::string file_text(const host::SystemFiles& files, const std::string& path) {
  const std::string text = files.read(path).value_or("");
  return std::string(host::trimmed(std::string_view(text).substr(0, text.find('\0'))));
}

void note_detail(result::Settings& details, const std::string& name, const std::string& value) {
  if (!value.empty()) details[name] = value;
}

std::string board_model(const host::SystemFiles& files) {
  std::string model = file_text(files, "/sys/firmware/devicetree/base/model");
  if (!model.empty()) return model;
  return std::string(host::trimmed(file_text(files, "/sys/class/dmi/id/sys_vendor") + " " +
                                   file_text(files, "/sys/class/dmi/id/product_name")));
}

std::string processor_name(const host::SystemFiles& files) {
  const std::string cpuinfo = files.read("/proc/cpuinfo").value_or("");
  for (const auto line : host::lines_of(cpuinfo)) {
    const auto parts = host::split(line, ":");
    if (parts.size() == 2 && parts[0] == "model name") return std::string(parts[1]);
  }
  return {};
}

void describe_chip(result::AdapterSetup& adapter, const usb::Device& device,
                   const host::SystemFiles& files) {
  const auto found = usb::find_adapters({&device, 1}, drivers::families());
  if (found.empty()) return;
  adapter.chip = found.front().family->title;
  if (!files.locate("").empty()) return;  // a copy of sysfs has no chip to ask
  try {
    const ChipIdentity identity = usb::identify(found.front());
    adapter.chip_version = fmt::format("{} ({})", identity.name, identity.version);
    adapter.chip = result::chip_name(adapter);
  } catch (const Error& error) {
    log::debug(error.what());
  }
}

void describe_usb(result::AdapterSetup& adapter, const observe::Target& target,
                  const host::SystemFiles& files) {
  const auto device = usb::find_device(target.usb_port, files);
  if (!device) return;
  adapter.product = host::trimmed(device->manufacturer + " " + device->info.product);
  adapter.usb_id = format_usb_id(device->info.id);
  adapter.usb_port = target.usb_port;
  if (device->speed_mbit != 0) adapter.usb_mbit = device->speed_mbit;
  adapter.details["hubs"] = std::to_string(std::ranges::count(target.usb_port, '.'));
  describe_chip(adapter, *device, files);
  if (!target.controller) return;
  for (const auto& other : usb::list_devices(files)) {
    const auto bus = static_cast<unsigned>(other.bus);
    if (other.info.port == target.usb_port) continue;
    if (std::ranges::count(target.controller->usb_buses, bus) == 0) continue;
    adapter.other_devices.emplace_back(host::trimmed(fmt::format(
        "{} {} {}", other.info.port, format_usb_id(other.info.id), other.info.product)));
  }
}

void describe_controller(result::AdapterSetup& adapter, const host::Controller& controller,
                         const host::SystemFiles& files) {
  adapter.controller = host::trimmed(controller.driver + " " + controller.name);
  adapter.pcie_max_payload = host::pcie_payload(controller, files);
  std::vector<std::string> sharers;
  for (const auto& line : controller.lines) {
    adapter.controller_irqs.push_back(line.number);
    sharers.insert(sharers.end(), line.shared_with.begin(), line.shared_with.end());
  }
  note_detail(adapter.details, "interrupt_shared_with", fmt::to_string(fmt::join(sharers, ", ")));
  note_detail(adapter.details, "interrupt_cpus",
              fmt::to_string(fmt::join(controller.interrupt_cpus(), ",")));
}

void describe_board(result::Result& result, const board::ControlPage& page) {
  result.emulated = true;
  result.board = page.name.get();
  result.machine.model = page.description.get();
  result.machine.details["busy_time_from"] = "instruction counts";
  result.machine.details["far_end_held_by"] = page.far_end.get();
  for (result::Core& core : result.machine.cores) {
    core.max_mhz = static_cast<double>(page.cores.at(core.cpu).mhz);
  }
}

}  // namespace

void describe_machine(result::Result& result, const host::SystemFiles& files) {
  result::Machine& machine = result.machine;
  machine.model = board_model(files);
  machine.kernel = file_text(files, "/proc/sys/kernel/osrelease");
  if (utsname names{}; ::uname(&names) == 0) machine.architecture = names.machine;
  machine.cores.clear();
  for (const auto& core : host::list_cores(files)) {
    auto& record = machine.cores.emplace_back(result::Core{.cpu = core.cpu});
    record.governor = core.governor;
    if (core.kind != host::CoreKind::uniform) record.type = name_of(core.kind);
    if (core.max_khz) record.max_mhz = static_cast<double>(*core.max_khz) / 1000;
  }
  note_detail(machine.details, "processor", processor_name(files));
  note_detail(machine.details, "tcp_congestion_control",
              file_text(files, "/proc/sys/net/ipv4/tcp_congestion_control"));
  machine.details["busy_time_from"] = host::read_cpu_times(files).source;

  const std::string command_line = file_text(files, "/proc/cmdline");
  for (const auto word : host::words_of(command_line)) {
    if (word == "threadirqs") machine.details["threadirqs"] = "on";
    if (!word.starts_with("usbeth.lab=")) continue;
    result.emulated = true;
    result.instructions_counted = word == "usbeth.lab=instructions";
    machine.model = "usbeth-lab (QEMU)";
  }
  if (const auto board = board::Control::find(files)) describe_board(result, board->page());
}

result::AdapterSetup describe_adapter(const std::string& interface,
                                      const host::SystemFiles& files) {
  const observe::Target target = observe::find_target(interface, files);
  result::AdapterSetup adapter{.name = interface};
  if (const auto info = netlink::driver_info(interface); info && !target.usbeth) {
    adapter.kernel_driver = info->driver;
    adapter.firmware = info->firmware;
  }
  if (const auto speed = netlink::link_speed(interface)) adapter.link_mbit = speed->mbit;
  netlink::Netlink netlink;
  if (const auto link = netlink::find_link(netlink, interface)) adapter.mtu = link->mtu;
  describe_usb(adapter, target, files);
  if (target.controller) describe_controller(adapter, *target.controller, files);
  return adapter;
}

result::DriverSetup describe_driver(const result::AdapterSetup& adapter, const std::string& driver,
                                    const std::string& interface) {
  const host::SystemFiles files;
  const observe::Target target = observe::find_target(interface, files);
  result::DriverSetup setup{.adapter = adapter.name, .driver = driver};
  const auto features = netlink::list_features(interface);
  for (const auto& [name, members] : netlink::feature_groups()) {
    for (const auto& member : members) {
      const auto found = features.find(member);
      if (found != features.end()) setup.offloads[name] |= found->second.active;
    }
  }

  if (target.usbeth) {
    for (const auto& [name, value] : observe::ask_driver(interface).texts) {
      if (name.starts_with("settings.")) setup.details[name.substr(name.find('.') + 1)] = value;
      if (name == "adapter.firmware") setup.firmware = value;
    }
  } else if (const auto info = netlink::driver_info(interface)) {
    setup.firmware = info->firmware;
    note_detail(setup.details, "version", info->version);
    if (const auto device = usb::find_device(target.usb_port, files))
      setup.details["usb_configuration"] = std::to_string(device->configuration);
    for (const auto& [name, value] : tune::read_ncm_settings(interface))
      setup.details["ncm_" + name] = value;
  }

  const std::string folder = "/sys/class/net/" + interface;
  note_detail(setup.details, "rps_cpus", file_text(files, folder + "/queues/rx-0/rps_cpus"));
  note_detail(setup.details, "threaded_napi", file_text(files, folder + "/threaded"));
  if (const auto qdisc = netlink::root_qdisc(interface)) setup.details["qdisc"] = qdisc->kind;
  return setup;
}

}  // namespace usbeth::rig
