// The AX88179's registers, and access to them.
//
// ASIX publishes no register manual. These facts are what the drivers of Linux, ASIX, the BSDs,
// Fuchsia, iPXE and U-Boot show; docs/chips.md lists those that rest on one source.
#pragma once

#include <cstdint>

#include "usbeth/transport.hpp"

namespace usbeth::drivers::ax88179 {

// MAC registers, by byte address.
inline constexpr std::uint16_t RXCTL = 0x0b;  // receiver and filter
inline constexpr std::uint16_t RXCTL_PROMISCUOUS = 0x0001, RXCTL_ALL_MULTICAST = 0x0002,
                               RXCTL_BROADCAST = 0x0008, RXCTL_START = 0x0080,
                               RXCTL_ALIGN_IP = 0x0200;
inline constexpr std::uint16_t NODE_ID = 0x10;  // the unicast address
inline constexpr std::uint16_t MEDIUM = 0x22;   // the MAC does not follow the PHY by itself
inline constexpr std::uint16_t MEDIUM_GIGABIT = 0x0001, MEDIUM_FULL_DUPLEX = 0x0002,
                               MEDIUM_125MHZ = 0x0008, MEDIUM_FLOW_CONTROL = 0x0030,
                               MEDIUM_RECEIVE = 0x0100, MEDIUM_100 = 0x0200, MEDIUM_JUMBO = 0x8040;
inline constexpr std::uint16_t MONITOR = 0x24;  // wake-on-LAN
inline constexpr std::uint16_t PHYPWR = 0x26;
inline constexpr std::uint16_t PHYPWR_ON = 0x0020;
inline constexpr std::uint16_t VLAN_CONTROL = 0x2b;   // 0 leaves tags in the frame
inline constexpr std::uint16_t BULK_IN_QUEUE = 0x2e;  // when an aggregate ends: five bytes
inline constexpr std::uint16_t QUEUE_TIMER = 0x2f;    // two of those five
inline constexpr std::uint8_t QUEUE_BY_TIMER = 0x01, QUEUE_BY_TIMER_GAP_AND_SIZE = 0x07;
inline constexpr std::uint16_t CLOCK_SELECT = 0x33;
inline constexpr std::uint8_t CLOCK_NORMAL = 0x03;
inline constexpr std::uint16_t RXCOE = 0x34, TXCOE = 0x35;  // checksum engines
inline constexpr std::uint8_t COE_IP_TCP_UDP = 0x67;
inline constexpr std::uint16_t PAUSE_HIGH = 0x54, PAUSE_LOW = 0x55;  // unit unknown
inline constexpr std::uint16_t RX_FREE = 0x57;  // room in the receive FIFO; unit unknown

// In native mode only.
inline constexpr std::uint16_t MAC_PATHS = 0xb7;        // 3 lets frames through
inline constexpr std::uint16_t TX_HEADER_CHECK = 0xcc;  // 1: headers carry a check value

// Registers of the USB core.
inline constexpr std::uint16_t BULK_OUT_FIFO = 0x008c;
inline constexpr std::uint32_t FIFO_NOT_DRAINED = 1U << 30, FIFO_FLUSH = 1U << 31;
inline constexpr std::uint16_t U1_U2_CONTROL = 0x0310;

// PHY registers beyond the standard ones.
inline constexpr std::uint16_t PHYSR = 0x11;  // the negotiated link; 0 while the PHY is off
inline constexpr std::uint16_t PHYSR_LINK = 0x0400, PHYSR_FULL_DUPLEX = 0x2000, PHYSR_100 = 0x4000,
                               PHYSR_1000 = 0x8000;
inline constexpr std::uint16_t PHY_PAGE = 0x1f;
inline constexpr std::uint16_t GREEN_PAGE = 3, GREEN = 0x19, GREEN_OFF = 0x3246,
                               GREEN_ON = 0x3247;  // power saving
inline constexpr std::uint16_t EEE_PAGE = 5, EEE_MODE = 0x01, EEE_MODE_ON = 0x0680;
inline constexpr std::uint16_t MMD_NEGOTIATION = 7, EEE_ADVERTISEMENT = 60;

class Registers {
 public:
  explicit Registers(ControlPipe& pipe) : pipe_(pipe) {}

  void read(std::uint16_t address, MutableBytes data);
  std::uint8_t read8(std::uint16_t address);
  std::uint16_t read16(std::uint16_t address);
  void write(std::uint16_t address, Bytes data);
  void write8(std::uint16_t address, std::uint8_t value);
  void write16(std::uint16_t address, unsigned value);

  std::uint32_t read_core(std::uint16_t address);
  void write_core(std::uint16_t address, std::uint32_t value);

  std::uint16_t read_phy(std::uint16_t number);
  void write_phy(std::uint16_t number, unsigned value);
  void write_mmd(std::uint16_t device, std::uint16_t number, std::uint16_t value);

  // Left running, it powers an idle PHY down.
  void stop_phy_watchdog();

  // The AX88179A and B only.
  void select_native_mode();
  void select_legacy_mode();
  void reload_stored_settings();
  void power_native_phy(bool on);
  // Its purpose is not published. ASIX sends it 250 ms after powering the PHY.
  void finish_powering_phy();
  void switch_native_eee(bool on);
  // Its stored settings may tell it to leave while there is no link.
  void stay_on_the_bus();

 private:
  ControlPipe& pipe_;
};

}  // namespace usbeth::drivers::ax88179
