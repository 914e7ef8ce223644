// Borrows an adapter from the kernel, and gives it back.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "usb/discovery.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::usb {

enum class InterfaceKind { vendor, ncm, ecm };

struct ConfiguredInterface {
  int configuration = 0;  // its bConfigurationValue
  int number = 0;
  std::optional<unsigned> max_mtu;  // if a CDC descriptor tells it
};

// The first of that kind, in any of the device's configurations. Throws Error.
std::optional<ConfiguredInterface> find_interface(const Device& device, InterfaceKind kind);

// Takes every interface from the kernel's drivers. Throws Error.
void detach_drivers(const Device& device);

// Gives an adapter the configuration and the kernel driver that it had when it was found. It may
// have been replugged since. Throws Error.
void restore_adapter(const Device& as_found);

// A USB reset, unless a driver or a program has the adapter. It may return under a new address.
void reset_if_unused(const Device& device);

class LibusbSource final : public AdapterSource {
 public:
  // Changes nothing. Once open() has been called, restore_adapter() is up to the caller.
  explicit LibusbSource(Device device) : found_(std::move(device)) {}

  // Detaches the kernel's driver, selects the vendor configuration and claims its interface.
  std::unique_ptr<Transport> open(EventLoop& loop) override;

 private:
  Device found_;
};

}  // namespace usbeth::usb
