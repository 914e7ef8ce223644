// Names in /proc/interrupts do not identify a controller: every PCI xHCI is "xhci_hcd". So the
// search starts from the device in sysfs, which lists its message-signalled vectors or its one
// legacy line. A platform device lists neither, and is known by its handlers' names. A USB host's
// handler carries the number of its first bus, while a SuperSpeed adapter sits on the second.
#include "host/controller.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "host/interrupts.hpp"

namespace usbeth::host {
namespace {

std::string folder_above(const std::string& path) { return path.substr(0, path.rfind('/')); }
std::string last_part(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// "eth1" owns "eth1" and "eth1-rx-0", but not "eth10".
bool is_named_after(std::string_view handler, std::string_view name) {
  if (name.empty() || !handler.starts_with(name)) return false;
  return handler.size() == name.size() ||
         std::string_view("-_:@").find(handler[name.size()]) != std::string_view::npos;
}

class LineFinder {
 public:
  LineFinder(const Controller& controller, std::string_view interface, const SystemFiles& files)
      : controller_(controller), interface_(interface), files_(files) {}

  std::vector<InterruptLine> lines() const {
    std::vector<InterruptLine> found;
    for (const unsigned number : numbers()) found.push_back(describe(number));
    return found;
  }

 private:
  std::set<unsigned> numbers() const {
    std::set<unsigned> found;
    for (const auto& name : files_.list(controller_.path + "/msi_irqs")) {
      if (const auto number = number_in<unsigned>(name)) found.insert(*number);
    }
    if (!found.empty()) return found;
    if (const auto legacy = files_.read_number(controller_.path + "/irq").value_or(0)) {
      return {static_cast<unsigned>(legacy)};
    }
    const auto consider = [&](std::optional<unsigned> number) {
      if (!number) return;
      for (const auto& handler : handlers_of(*number)) {
        if (names_this_device(handler)) found.insert(*number);
      }
    };
    for (const auto& row : table_.rows) consider(row.number);
    for (const auto& name : files_.list("/sys/kernel/irq")) consider(number_in<unsigned>(name));
    return found;
  }

  std::vector<std::string> handlers_of(unsigned number) const {
    if (const auto* row = table_.find(number)) return row->handlers;
    const auto text = files_.read(fmt::format("/sys/kernel/irq/{}/actions", number)).value_or("");
    const auto names = split(text, ",");
    return {names.begin(), names.end()};
  }

  bool names_this_device(std::string_view handler) const {
    for (const unsigned bus : controller_.usb_buses) {
      if (handler.ends_with(fmt::format(":usb{}", bus))) return true;
    }
    return is_named_after(handler, interface_) || is_named_after(handler, controller_.name);
  }

  bool is_foreign(std::string_view handler) const {
    if (names_this_device(handler)) return false;
    return handler.find(":usb") != std::string_view::npos ||
           !is_named_after(handler, controller_.driver);
  }

  InterruptLine describe(unsigned number) const {
    InterruptLine line{.number = number, .handlers = handlers_of(number)};
    for (const auto& handler : line.handlers) {
      if (line.handlers.size() > 1 && is_foreign(handler)) line.shared_with.push_back(handler);
    }
    if (const auto* row = table_.find(number)) {
      line.cpu = table_.busiest_cpu(*row);
      line.has_fired = row->total() != 0;
      line.stuck = row->is_stuck();
    }
    // The counts go back to the boot, and the interrupt may have been moved since.
    auto allowed = affinity_of(number, "effective_affinity_list");
    // A Pi 5 leaves that file empty.
    if (allowed.empty() && !line.stuck) allowed = affinity_of(number, "smp_affinity_list");
    if (!allowed.empty() && std::ranges::count(allowed, line.cpu) == 0) line.cpu = allowed.front();
    return line;
  }

  std::vector<unsigned> affinity_of(unsigned number, std::string_view file) const {
    return parse_cpu_list(files_.read(fmt::format("/proc/irq/{}/{}", number, file)).value_or(""));
  }

  const Controller& controller_;
  std::string_view interface_;
  const SystemFiles& files_;
  InterruptTable table_ = read_interrupts(files_);
};

Controller controller_at(const std::string& path, std::string_view interface,
                         const SystemFiles& files) {
  Controller controller{
      .path = path, .name = last_part(path), .driver = files.link_name(path + "/driver")};
  for (const auto& name : files.list(path)) {
    if (const auto bus = number_after("usb", name)) controller.usb_buses.push_back(*bus);
  }
  controller.lines = LineFinder(controller, interface, files).lines();
  return controller;
}

std::string device_of_interface(std::string_view interface, const SystemFiles& files) {
  return files.resolve(fmt::format("/sys/class/net/{}/device", interface));
}

}  // namespace

std::vector<unsigned> Controller::interrupt_cpus() const {
  std::set<unsigned> cpus;
  for (const auto& line : lines) {
    if (line.cpu && line.has_fired) cpus.insert(*line.cpu);
  }
  if (cpus.empty() && !lines.empty() && lines.front().cpu) cpus.insert(*lines.front().cpu);
  return {cpus.begin(), cpus.end()};
}

std::optional<Controller> controller_of_port(std::string_view port, const SystemFiles& files) {
  const std::string hub =
      files.resolve(fmt::format("/sys/bus/usb/devices/usb{}", port.substr(0, port.find('-'))));
  if (hub.empty()) return std::nullopt;
  return controller_at(folder_above(hub), "", files);
}

std::optional<Controller> controller_of_interface(std::string_view interface,
                                                  const SystemFiles& files) {
  if (const auto port = usb_port_of_interface(interface, files); !port.empty()) {
    return controller_of_port(port, files);
  }
  std::string device = device_of_interface(interface, files);
  if (device.empty()) return std::nullopt;
  if (number_after("virtio", last_part(device))) device = folder_above(device);
  return controller_at(device, interface, files);
}

std::string usb_port_of_interface(std::string_view interface, const SystemFiles& files) {
  const std::string device = device_of_interface(interface, files);
  if (device.empty() || !files.exists(device + "/bInterfaceNumber")) return {};
  return last_part(folder_above(device));
}

std::optional<unsigned> pcie_payload(const Controller& controller, const SystemFiles& files) {
  constexpr unsigned first_capability = 0x34, express_capability = 0x10, device_control = 8;
  const std::string config = files.read(controller.path + "/config").value_or("");
  const auto byte = [&](unsigned at) -> unsigned {
    return at < config.size() ? static_cast<unsigned char>(config[at]) : 0U;
  };
  // The list could be a loop, but 256 bytes hold no more entries than this.
  unsigned at = byte(first_capability) & ~3U;
  for (int entry = 0; at != 0 && entry < 48; ++entry, at = byte(at + 1) & ~3U) {
    if (byte(at) == express_capability && at + device_control < config.size()) {
      return 128U << (byte(at + device_control) >> 5);
    }
  }
  return std::nullopt;
}

}  // namespace usbeth::host
