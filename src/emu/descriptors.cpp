#include "emu/descriptors.hpp"

#include <fmt/format.h>

namespace usbeth::emu {

Descriptor device_descriptor_for(UsbSpeed speed, const DeviceFields& fields) {
  const bool super = speed == UsbSpeed::super;
  Descriptor bytes(18);
  bytes[0] = 18;
  bytes[1] = 1;
  store_le16(bytes, 2, super ? fields.usb_release : 0x0210);
  bytes[4] = bytes[5] = fields.device_class;
  bytes[7] = super ? 9 : 64;
  store_le16(bytes, 8, fields.id.vendor);
  store_le16(bytes, 10, fields.id.product);
  store_le16(bytes, 12, fields.release);
  bytes[14] = 1;
  bytes[15] = 2;
  bytes[16] = fields.serial_string;
  bytes[17] = fields.configurations;
  return bytes;
}

Descriptor high_speed_bos() { return {5, 15, 12, 0, 1, 7, 16, 2, 2, 0, 0, 0}; }

std::string hex_digits(const MacAddress& mac) { return fmt::format("{:02X}", fmt::join(mac, "")); }

ConfigurationBuilder::ConfigurationBuilder(UsbSpeed speed, std::uint8_t value,
                                           std::uint8_t attributes, std::uint8_t max_power)
    : speed_(speed) {
  append(0x02, {0, 0, 0, value, 0, attributes, max_power});
}

ConfigurationBuilder& ConfigurationBuilder::interface(const InterfaceInfo& info,
                                                      std::uint8_t string) {
  constexpr std::size_t interface_count = 4;
  if (info.alt_setting == 0) ++result_.bytes[interface_count];
  interface_offset_ = result_.bytes.size();
  append(0x04, {info.number, info.alt_setting, 0, info.interface_class, info.subclass,
                info.protocol, string});
  result_.alt_settings.push_back(info);
  return *this;
}

ConfigurationBuilder& ConfigurationBuilder::class_specific(
    std::initializer_list<std::uint8_t> body) {
  append(0x24, body);
  return *this;
}

ConfigurationBuilder& ConfigurationBuilder::bulk(std::uint8_t address, std::uint8_t max_burst) {
  endpoint({address, TransferType::bulk, static_cast<std::uint16_t>(bulk_packet_size(speed_))},
           max_burst, 0);
  return *this;
}

ConfigurationBuilder& ConfigurationBuilder::interrupt(std::uint8_t address, std::uint8_t size,
                                                      std::uint8_t interval,
                                                      std::uint8_t bytes_per_interval) {
  endpoint({address, TransferType::interrupt, size, interval}, 0, bytes_per_interval);
  return *this;
}

void ConfigurationBuilder::append(std::uint8_t type, std::initializer_list<std::uint8_t> body) {
  Descriptor& bytes = result_.bytes;
  bytes.push_back(static_cast<std::uint8_t>(body.size() + 2));
  bytes.push_back(type);
  for (const std::uint8_t byte : body) bytes.push_back(byte);
  store_le16(bytes, 2, bytes.size());
}

void ConfigurationBuilder::endpoint(const EndpointInfo& info, std::uint8_t max_burst,
                                    std::uint8_t bytes_per_interval) {
  constexpr std::size_t endpoint_count = 4;
  ++result_.bytes[interface_offset_ + endpoint_count];
  const std::uint8_t attributes = info.type == TransferType::bulk ? 2 : 3;
  append(0x05, {info.address, attributes, static_cast<std::uint8_t>(info.max_packet_size),
                static_cast<std::uint8_t>(info.max_packet_size >> 8), info.interval});
  if (speed_ == UsbSpeed::super) append(0x30, {max_burst, 0, bytes_per_interval, 0});
  result_.alt_settings.back().endpoints.push_back(info);
}

}  // namespace usbeth::emu
