// USB's own vocabulary, shared by transports, drivers and emulators.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "usbeth/error.hpp"

namespace usbeth {

enum class UsbSpeed { full, high, super };

constexpr std::size_t bulk_packet_size(UsbSpeed speed) {
  if (speed == UsbSpeed::super) return 1024;
  return speed == UsbSpeed::high ? 512 : 64;
}

enum class UsbStatus {
  ok,
  cancelled,
  timeout,
  stall,
  babble,          // the device sent more than the buffer holds
  protocol_error,  // Linux's -71 and its relatives
  no_device,
  no_memory,  // usbfs_memory_mb is used up
};

// "full", "high" or "super".
std::string_view name_of(UsbSpeed speed);
// The status in plain words.
std::string_view describe(UsbStatus status);

struct UsbId {
  std::uint16_t vendor = 0;
  std::uint16_t product = 0;
  bool operator==(const UsbId&) const = default;
};

// As lsusb prints it: "0bda:8153".
std::string format_usb_id(UsbId id);

struct UsbDeviceInfo {
  UsbId id;
  std::uint16_t release = 0;  // bcdDevice
  UsbSpeed speed = UsbSpeed::super;
  std::string port;  // as in /sys/bus/usb/devices, such as "2-1.4"
  std::string product;
  std::string serial;
  bool emulated = false;
};

// bmRequestType, without the direction.
enum class RequestType : std::uint8_t { class_to_interface = 0x21, vendor_to_device = 0x40 };

// The call gives the direction and the length.
struct ControlRequest {
  std::uint8_t request = 0;
  std::uint16_t value = 0;
  std::uint16_t index = 0;
  RequestType type = RequestType::vendor_to_device;
};

// A USB operation failed in a way that recovery may cure.
class UsbError : public Error {
 public:
  UsbError(UsbStatus status, const std::string& message) : Error(message), status_(status) {}
  UsbStatus status() const { return status_; }

 private:
  UsbStatus status_;
};

}  // namespace usbeth
