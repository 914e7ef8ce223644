#include "usb/adapter_source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "usb/connection.hpp"
#include "usb/libusb_transport.hpp"

namespace usbeth::usb {
namespace {

struct VendorInterface {
  int configuration;
  int number;
};

Device locate_adapter(const UsbDeviceInfo& adapter) {
  auto device = find_again(adapter);
  if (!device) {
    throw UsbError(UsbStatus::no_device,
                   fmt::format("the adapter is no longer in port {}", adapter.port));
  }
  return *device;
}

// Found by its class, as it is not the first configuration on every product.
VendorInterface find_vendor_interface(const Connection& connection) {
  libusb_device* device = libusb_get_device(connection.handle());
  libusb_config_descriptor* raw = nullptr;
  for (std::uint8_t i = 0; libusb_get_config_descriptor(device, i, &raw) == 0; ++i) {
    const std::unique_ptr<libusb_config_descriptor, void (*)(libusb_config_descriptor*)> config(
        raw, libusb_free_config_descriptor);
    for (const auto& interface : std::span(config->interface, config->bNumInterfaces)) {
      if (interface.num_altsetting > 0 &&
          interface.altsetting->bInterfaceClass == LIBUSB_CLASS_VENDOR_SPEC) {
        return {config->bConfigurationValue, interface.altsetting->bInterfaceNumber};
      }
    }
  }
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
  const VendorInterface vendor = find_vendor_interface(*connection);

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
