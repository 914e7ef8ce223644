// The AX88179's requests and registers, as far as the model gives them a meaning. The rest of the
// register file is plain storage.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>

#include "usbeth/bytes.hpp"

namespace usbeth::emu::ax88179 {

namespace request {
constexpr std::uint8_t mac = 0x01;
constexpr std::uint8_t phy = 0x02;
constexpr std::uint8_t wake_filter = 0x03;
constexpr std::uint8_t eeprom = 0x04;
constexpr std::uint8_t efuse = 0x05;
constexpr std::uint8_t reload = 0x06;
constexpr std::uint8_t firmware_mode = 0x08;  // the AX88179A family only
constexpr std::uint8_t efuse_write_enable = 0x09;
constexpr std::uint8_t efuse_write_disable = 0x0a;
constexpr std::uint8_t native_eee = 0x0f;        // likewise
constexpr std::uint8_t peripheral_bus = 0x10;    // likewise
constexpr std::uint8_t native_mmd = 0x27;        // likewise
constexpr std::uint8_t firmware_version = 0x2a;  // likewise
constexpr std::uint8_t native_phy_power = 0x31;  // likewise
constexpr std::uint8_t after_phy_power = 0x32;   // likewise; its meaning is unknown
constexpr std::uint8_t usb_core = 0x81;
constexpr std::uint8_t stop_watchdog = 0x91;
constexpr std::uint8_t auto_detach = 0xc0;  // the AX88179A family only
}  // namespace request

namespace reg {
constexpr std::size_t link_status = 0x02;
constexpr std::size_t general_status = 0x03;
constexpr std::size_t chip_status = 0x05;
constexpr std::size_t eeprom_data = 0x08;
constexpr std::size_t eeprom_command = 0x0a;
constexpr std::size_t rx_control = 0x0b;
constexpr std::size_t node_id = 0x10;
constexpr std::size_t multicast_filter = 0x16;
constexpr std::size_t medium = 0x22;
constexpr std::size_t monitor = 0x24;
constexpr std::size_t phy_power = 0x26;
constexpr std::size_t vlan_control = 0x2b;
constexpr std::size_t queue_control = 0x2e;
constexpr std::size_t queue_timer = 0x2f;
constexpr std::size_t queue_size = 0x31;
constexpr std::size_t queue_gap = 0x32;
constexpr std::size_t clock_select = 0x33;
constexpr std::size_t rx_offload = 0x34;
constexpr std::size_t tx_offload = 0x35;
constexpr std::size_t pause_high = 0x54;
constexpr std::size_t pause_low = 0x55;
constexpr std::size_t rx_free = 0x57;
constexpr std::size_t header_check = 0xcc;  // native mode only
}  // namespace reg

namespace usb_core {
constexpr std::uint16_t out_fifo = 0x008c;
constexpr std::uint32_t fifo_stuck = 1U << 30;
constexpr std::uint32_t flush_fifo = 1U << 31;
constexpr std::uint16_t link_power_control = 0x0310;
}  // namespace usb_core

namespace eeprom_command {
constexpr std::uint8_t read = 0x04;
constexpr std::uint8_t write = 0x08;
}  // namespace eeprom_command

namespace rx_control {
constexpr std::uint16_t promiscuous = 0x0001;
constexpr std::uint16_t all_multicast = 0x0002;
constexpr std::uint16_t broadcast = 0x0008;
constexpr std::uint16_t hashed_multicast = 0x0010;
constexpr std::uint16_t start = 0x0080;
constexpr std::uint16_t keep_fcs = 0x0100;  // inferred; most drivers call it "drop CRC errors"
constexpr std::uint16_t align_ip = 0x0200;
}  // namespace rx_control

namespace medium {
constexpr std::uint16_t gigabit = 0x0001;
constexpr std::uint16_t full_duplex = 0x0002;
constexpr std::uint16_t obey_pause = 0x0010;
constexpr std::uint16_t send_pause = 0x0020;
constexpr std::uint16_t receive = 0x0100;
constexpr std::uint16_t fast_ethernet = 0x0200;
constexpr std::uint16_t jumbo = 0x8040;
}  // namespace medium

namespace queue_control {
constexpr std::uint8_t by_timer = 0x01;
constexpr std::uint8_t by_gap = 0x02;
constexpr std::uint8_t by_size = 0x04;
}  // namespace queue_control

constexpr std::uint16_t phy_power_on = 0x0020;
constexpr std::uint8_t strip_tags = 0x10;
constexpr std::uint8_t clocks_running = 0x03;
constexpr std::uint8_t native_phy_on = 0x02;
constexpr std::uint16_t original_chip_code = 4;  // higher ones are the AX88179A family

struct RegisterFile {
  bool has(std::size_t address, std::uint16_t bits) const {
    return (load_le16(bytes, address) & bits) == bits;
  }

  // In native mode, whether the driver follows ASIX, and not the series proposed for Linux.
  bool checks_headers() const { return bytes[reg::header_check] == 1; }

  std::array<std::uint8_t, 256> bytes{};
  std::bitset<256> written;
};

}  // namespace usbeth::emu::ax88179
