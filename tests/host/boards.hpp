// The parts of sysfs that lead from an interface to its controller.
#pragma once

#include <fmt/core.h>

#include "fixtures.hpp"

namespace usbeth::testing {

// `name` is its folder under /sys/devices. It has two buses, `first_bus` and the next.
inline void add_controller(const FakeRoot& root, const std::string& name, const std::string& driver,
                           int first_bus) {
  root.link("/sys/devices/" + name + "/driver", "../../bus/drivers/" + driver);
  for (const int bus : {first_bus, first_bus + 1}) {
    const std::string hub = "usb" + std::to_string(bus);
    root.file(fmt::format("/sys/devices/{}/{}/devnum", name, hub), "1");
    root.link("/sys/bus/usb/devices/" + hub, fmt::format("../../../devices/{}/{}", name, hub));
  }
}

// An RTL8153 at address 2 on its bus.
inline void add_adapter(const FakeRoot& root, const std::string& controller,
                        const std::string& port, const std::string& interface) {
  const std::string bus = port.substr(0, port.find('-'));
  const std::string device = fmt::format("devices/{}/usb{}/{}", controller, bus, port);
  const auto put = [&](const std::string& name, const std::string& text) {
    root.file(fmt::format("/sys/{}/{}", device, name), text);
  };
  put("idVendor", "0bda");
  put("idProduct", "8153");
  put("product", "LAN");
  put("speed", "5000");
  put("busnum", bus);
  put("devnum", "2");
  put(port + ":1.0/bInterfaceNumber", "00");
  root.link(fmt::format("/sys/{}/{}:1.0/driver", device, port), "drivers/r8152");
  root.link("/sys/bus/usb/devices/" + port, "../../../" + device);
  root.link("/sys/class/net/" + interface + "/device",
            fmt::format("../../../{}/{}:1.0", device, port));
}

inline void add_cores(const FakeRoot& root, std::initializer_list<int> max_khz) {
  int cpu = 0;
  for (const int khz : max_khz) {
    const std::string folder = fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/", cpu++);
    for (const char* name : {"cpuinfo_max_freq", "scaling_max_freq"}) {
      root.file(folder + name, std::to_string(khz));
    }
    for (const char* name : {"cpuinfo_min_freq", "scaling_min_freq", "scaling_cur_freq"}) {
      root.file(folder + name, "600000");
    }
    root.file(folder + "scaling_governor", "ondemand");
  }
}

// Its adapter is eth1 in port 2-1, and its controller's interrupt, 46, names no CPU.
inline void make_pi4(const FakeRoot& root) {
  add_cores(root, {1500000, 1500000, 1500000, 1500000});
  add_controller(root, "0000:01:00.0", "xhci_hcd", 1);
  add_adapter(root, "0000:01:00.0", "2-1", "eth1");
  root.file("/sys/devices/0000:01:00.0/msi_irqs/46", "msi");
  root.file("/sys/devices/0000:01:00.0/irq", "45");
  root.file("/proc/interrupts",
            "CPU0 CPU1 CPU2 CPU3\n"
            " 38: 7 900 0 0 GICv2 189 Level eth0\n"
            " 46: 4294967290 0 0 0 BRCM STB PCIe MSI 524288 Edge xhci_hcd\n"
            " 47: 0 0 5 0 BRCM STB PCIe MSI 524289 Edge xhci_hcd");
}

// In a namespace, so that a real eth1 cannot answer for the fake one.
class FakePi : public InFreshNamespace {
 protected:
  FakePi() { make_pi4(root_); }

  FakeRoot root_;
  host::SystemFiles files_ = root_.files();
};

}  // namespace usbeth::testing
