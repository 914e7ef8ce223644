// Chapter 9 of the USB specification, as far as a host needs it to reach an emulated device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "usbeth/transport.hpp"
#include "usbeth/usb.hpp"

namespace usbeth::emu {

// A setup packet. The length is that of the data which goes with it.
struct Setup {
  std::uint8_t request_type = 0;
  std::uint8_t request = 0;
  std::uint16_t value = 0;
  std::uint16_t index = 0;

  bool is_read() const { return (request_type & 0x80) != 0; }
  bool operator==(const Setup&) const = default;
};

struct ControlResult {
  UsbStatus status = UsbStatus::ok;  // or stall; with a fault, any other
  std::size_t length = 0;            // bytes read or written
  Duration delay{};                  // before the host has this answer
};

struct EndpointInfo {
  std::uint8_t address = 0;  // with the direction bit
  TransferType type = TransferType::bulk;
  std::uint16_t max_packet_size = 0;
  std::uint8_t interval = 0;  // bInterval
};

// An interface in its current alternate setting.
struct InterfaceInfo {
  std::uint8_t number = 0;
  std::uint8_t alt_setting = 0;
  std::uint8_t interface_class = 0;
  std::uint8_t subclass = 0;
  std::uint8_t protocol = 0;
  std::vector<EndpointInfo> endpoints;
};

}  // namespace usbeth::emu
