#include "takeover/hand_back.hpp"

#include <fmt/core.h>

#include "host/process.hpp"
#include "takeover/lease_keeper.hpp"
#include "usb/adapter_source.hpp"

namespace usbeth::takeover {
namespace {

using host::wait_until;

constexpr double adapter_patience = 3;  // seconds; it may be on its way back from a reset
constexpr double interface_patience = 10;
constexpr double udev_patience = 5;

// Returns the index, which a rename does not change.
int wait_for_interface(const usb::Device& adapter) {
  int index = 0;
  if (!wait_until(interface_patience, [&] {
        index = usb::find_again(adapter.info).value_or(usb::Device{}).network_index;
        return index != 0;
      })) {
    throw Error(fmt::format("no interface came back on port {}; see dmesg, and replug the adapter",
                            adapter.info.port));
  }
  // udevd renames a new interface and resets its sysctls, and then writes its record. Anything
  // set before that could be undone.
  const host::SystemFiles files;
  if (files.exists("/run/udev/control")) {
    wait_until(udev_patience, [&] {
      const auto record = files.read(fmt::format("/run/udev/data/n{}", index));
      return record && record->find("ID_RENAMING=") == std::string::npos &&
             record->find("ID_PROCESSING=") == std::string::npos;
    });
  }
  return index;
}

}  // namespace

HandBack restore(const Snapshot& snapshot) {
  const usb::Device& device = snapshot.device;
  HandBack result{.problems = usb::switch_back(snapshot.link_power)};
  const auto present = [&] { return usb::find_again(device.info).has_value(); };
  try {
    if (!wait_until(adapter_patience, present)) {
      result.adapter = HandBack::Adapter::away;
      return result;
    }
    usb::restore_adapter(device);
    if (!snapshot.network) return result;
    const int index = wait_for_interface(device);
    append(result.problems,
           netlink::apply_network_state(*snapshot.network, index, netlink::Role::original));
    if (snapshot.profile.empty()) return result;
    append(result.problems, reconnect(snapshot.profile, *snapshot.network, index));
  } catch (const std::exception& error) {
    result.adapter = present() ? HandBack::Adapter::stuck : HandBack::Adapter::away;
    if (result.adapter == HandBack::Adapter::stuck) result.problems.emplace_back(error.what());
  }
  return result;
}

void give_to_kernel(const usb::Device& device) {
  usb::Device wanted = device;
  // A driver that needs more interfaces than the first takes them itself.
  wanted.interfaces.resize(1);
  wanted.interfaces[0].driver = "the kernel";
  usb::restore_adapter(wanted);
  wait_for_interface(device);
}

}  // namespace usbeth::takeover
