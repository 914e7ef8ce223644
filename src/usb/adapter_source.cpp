#include "usb/adapter_source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "usb/connection.hpp"
#include "usb/libusb_transport.hpp"

namespace usbeth::usb {
namespace {

Device locate_adapter(const UsbDeviceInfo& adapter) {
  auto device = find_again(adapter);
  if (!device) {
    throw UsbError(UsbStatus::no_device,
                   fmt::format("the adapter is no longer in port {}", adapter.port));
  }
  return *device;
}

bool is_of_kind(const libusb_interface_descriptor& interface, InterfaceKind kind) {
  constexpr std::uint8_t ecm_subclass = 6, ncm_subclass = 13;
  if (kind == InterfaceKind::vendor) return interface.bInterfaceClass == LIBUSB_CLASS_VENDOR_SPEC;
  return interface.bInterfaceClass == LIBUSB_CLASS_COMM &&
         interface.bInterfaceSubClass == (kind == InterfaceKind::ncm ? ncm_subclass : ecm_subclass);
}

// From wMaxSegmentSize in the Ethernet descriptor, which counts the header.
std::optional<unsigned> max_mtu_of(const libusb_interface_descriptor& interface) {
  constexpr std::uint8_t class_descriptor = 0x24, ethernet = 0x0f, length = 13;
  constexpr unsigned header = 14;
  Bytes rest(interface.extra, static_cast<std::size_t>(interface.extra_length));
  for (; rest.size() >= length && rest[0] != 0 && rest[0] <= rest.size();
       rest = rest.subspan(rest[0])) {
    if (rest[1] != class_descriptor || rest[2] != ethernet) continue;
    // Linux takes a smaller figure for a mistake.
    return std::max(rest[8] + 256U * rest[9], 1500 + header) - header;
  }
  return std::nullopt;
}

// Found by its class, as products number their configurations differently.
std::optional<ConfiguredInterface> find_interface(const Connection& connection,
                                                  InterfaceKind kind) {
  libusb_device* device = libusb_get_device(connection.handle());
  libusb_config_descriptor* raw = nullptr;
  for (std::uint8_t i = 0; libusb_get_config_descriptor(device, i, &raw) == 0; ++i) {
    const std::unique_ptr<libusb_config_descriptor, void (*)(libusb_config_descriptor*)> config(
        raw, libusb_free_config_descriptor);
    for (const auto& interface : std::span(config->interface, config->bNumInterfaces)) {
      if (interface.num_altsetting == 0 || !is_of_kind(*interface.altsetting, kind)) continue;
      return ConfiguredInterface{config->bConfigurationValue,
                                 interface.altsetting->bInterfaceNumber,
                                 max_mtu_of(*interface.altsetting)};
    }
  }
  return std::nullopt;
}

ConfiguredInterface find_vendor_interface(const Connection& connection) {
  if (const auto found = find_interface(connection, InterfaceKind::vendor)) return *found;
  throw Error(
      fmt::format("the adapter on port {} has no vendor configuration; leave it to the "
                  "kernel's driver",
                  connection.device().port));
}

void detach_driver(const Connection& connection, int interface) {
  const int result = libusb_detach_kernel_driver(connection.handle(), interface);
  if (result != LIBUSB_ERROR_NOT_FOUND) connection.check(result, "detach the kernel's driver");
}

// The kernel offers the new interfaces to its drivers before this returns.
void switch_configuration(const Connection& connection, const Device& device, int configuration) {
  for (const auto& interface : device.interfaces) detach_driver(connection, interface.number);
  connection.check(
      libusb_set_configuration(connection.handle(), configuration == 0 ? -1 : configuration),
      fmt::format("select configuration {}", configuration));
}

bool has_driver(const Device& device, int number) {
  return std::ranges::any_of(device.interfaces, [&](const Interface& interface) {
    return interface.number == number && !interface.driver.empty();
  });
}

}  // namespace

std::optional<ConfiguredInterface> find_interface(const Device& device, InterfaceKind kind) {
  return find_interface(Connection(device), kind);
}

void detach_drivers(const Device& device) {
  const Connection connection(device);
  for (const auto& interface : device.interfaces) detach_driver(connection, interface.number);
}

void restore_adapter(const Device& as_found) {
  const Connection connection(locate_adapter(as_found.info));
  const Device now = locate_adapter(as_found.info);
  if (now.claimed()) connection.check(LIBUSB_ERROR_BUSY, "give it back");
  if (now.configuration != as_found.configuration) {
    switch_configuration(connection, now, as_found.configuration);
  }
  for (const auto& [number, driver] : as_found.interfaces) {
    // Read afresh each time: a driver may take several interfaces at once.
    if (driver.empty() || has_driver(locate_adapter(as_found.info), number)) continue;
    const int result = libusb_attach_kernel_driver(connection.handle(), number);
    if (result == LIBUSB_SUCCESS || result == LIBUSB_ERROR_BUSY) continue;
    throw Error(fmt::format("{} did not take back the adapter on port {}; see dmesg, and replug it",
                            driver, as_found.info.port));
  }
}

void reset_if_unused(const Device& device) {
  if (device.claimed() || !device.kernel_driver().empty()) return;
  libusb_reset_device(Connection(device).handle());
}

std::unique_ptr<Transport> LibusbSource::open(EventLoop& loop) {
  auto connection = std::make_unique<Connection>(locate_adapter(found_.info));
  // Opening waits for the kernel to finish with a new arrival, so only now is sysfs settled.
  const Device now = locate_adapter(found_.info);
  if (now.claimed()) connection->check(LIBUSB_ERROR_BUSY, "take it");
  const ConfiguredInterface vendor = find_vendor_interface(*connection);

  if (now.configuration != vendor.configuration) {
    switch_configuration(*connection, now, vendor.configuration);
  }
  detach_driver(*connection, vendor.number);
  connection->check(libusb_claim_interface(connection->handle(), vendor.number), "claim it");
  // Puts the endpoints in a known state, whatever the last driver left in them.
  connection->check(libusb_set_interface_alt_setting(connection->handle(), vendor.number, 0),
                    "select its interface");
  return make_transport(loop, std::move(connection), vendor.number);
}

}  // namespace usbeth::usb
