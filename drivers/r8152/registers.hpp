// The registers of the RTL8153 and RTL8156, and access to them.
//
// Realtek publishes no register manual. These facts are what the drivers of Linux, Realtek, the
// BSDs and U-Boot show, and the names are ours; docs/chips.md lists what rests on one source.
#pragma once

#include <cstdint>
#include <optional>

#include "usbeth/transport.hpp"

namespace usbeth::drivers::r8152 {

// The same address means different things in each space.
enum class Space {
  usb,    // the USB side
  pla,    // the Ethernet MAC
  phy,    // through a window in the PLA space
  sram,   // through a port in the PHY space
  sram2,  // through a second port, which the RTL8156 has
};

struct Register {
  Space space;
  std::uint16_t address;
  std::uint8_t size = 2;
};

// clang-format off
inline constexpr Register STATION_ADDRESS{Space::pla, 0xc000};
inline constexpr Register RX_FILTER{Space::pla, 0xc010, 4};
inline constexpr std::uint32_t FILTER_PROMISCUOUS = 0x1, FILTER_OWN_AND_GROUPS = 0xe, FILTER_ALL = 0xf;
inline constexpr Register RX_TAGS{Space::pla, 0xc012};          // RTL8156
inline constexpr std::uint32_t STRIP_BOTH_TAGS = 0x00c0;
inline constexpr Register RX_MAX_FRAME{Space::pla, 0xc016};     // with one tag and the FCS
inline constexpr Register RX_FIFO_LEVEL_0{Space::pla, 0xc0a0, 4};
inline constexpr Register RX_FIFO_FULL{Space::pla, 0xc0a2};
inline constexpr Register RX_FIFO_LEVEL_1{Space::pla, 0xc0a4};
inline constexpr Register PAUSE_LEVEL{Space::pla, 0xc0a6};      // RTL8156: in units of 16 bytes
inline constexpr Register RX_FIFO_LEVEL_2{Space::pla, 0xc0a8};
inline constexpr Register RESUME_LEVEL{Space::pla, 0xc0aa};     // the same
inline constexpr Register ECM_SLEEP{Space::pla, 0xc0b0, 1};     // bit 1: ALDPS in the CDC configuration
inline constexpr Register FILTER_ENGINE{Space::pla, 0xc0b4};    // bit 0 enables
inline constexpr Register TEREDO_CONFIG{Space::pla, 0xc0bc};
inline constexpr Register MULTICAST_HASH{Space::pla, 0xcd00};
inline constexpr Register FACTORY_ADDRESS{Space::pla, 0xd000};
inline constexpr Register TEREDO_TIMER{Space::pla, 0xd2cc, 4};
inline constexpr Register WAKE_TIMER{Space::pla, 0xd2e8};
inline constexpr Register LINK_POLLING{Space::pla, 0xd398};     // bit 0: the chip's processor polls; 15: what it last saw
inline constexpr Register PHY_SOURCES{Space::pla, 0xd3ae};      // bit 1: there is a flash memory
inline constexpr Register PACKAGE{Space::pla, 0xdc00, 1};       // bit 5: the one with 32 pins
inline constexpr Register PINS{Space::pla, 0xdc6a};             // bit 4 runs a piece of PHY script
inline constexpr Register EFUSE_DATA{Space::pla, 0xdd00};
inline constexpr Register EFUSE_COMMAND{Space::pla, 0xdd02};    // bit 15 reads a word
inline constexpr Register LED_MODE{Space::pla, 0xdd92};
inline constexpr Register ALDPS_STATE{Space::pla, 0xe000};      // bit 8: the PHY is awake
inline constexpr Register BOOT_STATE{Space::pla, 0xe004};       // bit 1: stored settings are loaded
inline constexpr Register MAC_EEE{Space::pla, 0xe040};
inline constexpr Register MAC_CLOCK{Space::pla, 0xe0ca};        // bit 15 slows it down when idle
inline constexpr Register MCU_CLOCK{Space::pla, 0xe0cc};        // bit 14 slows it down
inline constexpr Register MAC_IDLE{Space::pla, 0xe0ce};         // bit 8 goes with the usual gap
inline constexpr Register WAKE_WATCHDOG{Space::pla, 0xe428};
inline constexpr Register TX_CONTROL{Space::pla, 0xe610};
inline constexpr std::uint32_t TX_AUTO_FIFO = 0x0080, TX_EMPTY = 0x0800;
inline constexpr Register TX_GAP{Space::pla, 0xe612};           // also holds the version
inline constexpr std::uint32_t GAP_BITS = 0x0308, GAP_USUAL = 0x0300, GAP_HALF_DUPLEX = 0x0200;
inline constexpr std::uint32_t VERSION_BITS = 0x7cf0;
inline constexpr Register TX_MAX_FRAME{Space::pla, 0xe615, 1};  // in units of 64 bytes
inline constexpr Register TX_FIFO_LEVEL{Space::pla, 0xe618, 4};
inline constexpr Register TX_FIFO_FULL{Space::pla, 0xe61a};     // C and RTL8156
inline constexpr Register TALLY_RESET{Space::pla, 0xe800};
inline constexpr Register COMMAND{Space::pla, 0xe813, 1};
inline constexpr std::uint32_t COMMAND_TRANSMIT = 0x04, COMMAND_RECEIVE = 0x08, COMMAND_ENABLE = 0x0c, COMMAND_RESET = 0x10;
inline constexpr Register CONFIG_LOCK{Space::pla, 0xe81c, 1};
inline constexpr std::uint32_t UNLOCKED = 0xc0, LOCKED = 0x00;
inline constexpr Register CONFIG_34{Space::pla, 0xe820};        // these two are behind the lock
inline constexpr Register CONFIG_5{Space::pla, 0xe822};
inline constexpr Register PHY_POWER{Space::pla, 0xe84c};
inline constexpr Register OOB{Space::pla, 0xe84f, 1};           // the chip's processor has the receiver
inline constexpr std::uint32_t OOB_LIST_READY = 0x02, OOB_RX_EMPTY = 0x10, OOB_FIFOS_EMPTY = 0x30, OOB_ON = 0x80;
inline constexpr Register OFFLOAD{Space::pla, 0xe854};
inline constexpr std::uint32_t OFFLOAD_FLOW_CONTROL = 0x0001, OFFLOAD_STRIP_VLAN = 0x0040;
inline constexpr Register RX_GATE{Space::pla, 0xe85a};
inline constexpr std::uint32_t GATE_CLOSED = 0x0008;
inline constexpr Register PHY_WINDOW_BASE{Space::pla, 0xe86c};
inline constexpr Register TALLY{Space::pla, 0xe890};            // 64 bytes of counters
inline constexpr Register SHARED_FIFO{Space::pla, 0xe8de};
inline constexpr std::uint32_t FIFO_LENT = 0x4000, FIFO_REBUILD = 0x8000;
inline constexpr Register LINK_STATUS{Space::pla, 0xe908};
inline constexpr std::uint32_t LINK_FULL_DUPLEX = 0x01, LINK_UP = 0x02, LINK_100 = 0x08, LINK_1000 = 0x10, LINK_2500 = 0x400;
inline constexpr Register PLA_PATCH_ENABLE{Space::pla, 0xfc38};

inline constexpr Register USB2_PHY{Space::usb, 0xb41e, 1};
inline constexpr Register USB3_PHY{Space::usb, 0xb428};         // its power-down timing
inline constexpr Register U2P3{Space::usb, 0xb460};             // bit 0: deep sleep of the USB PHY
inline constexpr Register DYNAMIC_BURST{Space::usb, 0xb464, 1};
inline constexpr Register ENDPOINT_FLOW{Space::usb, 0xb466, 1};
inline constexpr Register SPI{Space::usb, 0xcbf0};              // bit 1 turns it off
inline constexpr Register CONNECT_TIMER{Space::usb, 0xcbf8};
inline constexpr Register IDLE_TIMER{Space::usb, 0xcbfc};       // in units of 8 ms
inline constexpr Register BURST_SIZE{Space::usb, 0xcfc0};
inline constexpr Register FIXES_0{Space::usb, 0xcfca};          // these two switch parts of a patch on
inline constexpr Register FIXES_1{Space::usb, 0xcfcc};
inline constexpr Register U1_U2_B{Space::usb, 0xcfd8};          // not on the RTL8153A: bit 0 allows both
inline constexpr Register CLASS_MODE_OPTIONS{Space::usb, 0xcfee};
inline constexpr Register DEEP_SLEEP{Space::usb, 0xcfff, 1};
inline constexpr Register CLASS_MODE{Space::usb, 0xd26b, 1};
inline constexpr Register PHY_LOADER{Space::usb, 0xd284};
inline constexpr std::uint32_t LOADER_DONE = 0x04, LOADER_BYPASS_FLASH = 0x20, LOADER_RESTORE = 0x40;
inline constexpr Register SPEED_OPTIONS{Space::usb, 0xd32a};
inline constexpr Register PATCH_CONTROL{Space::usb, 0xd334};
inline constexpr Register FLOW_CONTROL_TIMER{Space::usb, 0xd340}; // bit 15 enables; in units of 8 ms
inline constexpr Register AGGREGATION{Space::usb, 0xd406};
inline constexpr std::uint32_t AGGREGATION_HOLD = 0x0008, AGGREGATION_OFF = 0x0010, AGGREGATION_ZERO_PACKETS = 0x0080;
inline constexpr Register RX_BUFFER_LEVEL{Space::usb, 0xd40c, 4};
inline constexpr Register LINK_POWER_TIMER{Space::usb, 0xd41a, 1};
inline constexpr Register RX_EARLY_TIMER{Space::usb, 0xd42c};   // in units of 8 ns
inline constexpr Register RX_EARLY_SIZE{Space::usb, 0xd42e};    // in units of 4 bytes; later chips: of 8
inline constexpr Register RX_TIMER_B{Space::usb, 0xd432};       // not on the RTL8153A: the timer that counts; 8 ns
inline constexpr Register RX_APPLY{Space::usb, 0xd437, 1};      // not on the RTL8153A: 3 applies timers and size
inline constexpr Register USB3_PHY_ACCESS{Space::usb, 0xd480, 4};
inline constexpr Register U1_U2{Space::usb, 0xd490};            // six bytes; zeros turn both off
inline constexpr Register BUFFERS{Space::usb, 0xd4b0, 1};       // bits 0 and 1: IN and OUT run
inline constexpr Register BULK_OUT_DMA{Space::usb, 0xd4b4, 1};  // bit 1 starts it
inline constexpr Register U1_U2_TIMER{Space::usb, 0xd4da};      // in microseconds
inline constexpr Register FIRMWARE_TASKS{Space::usb, 0xd4e8};
inline constexpr std::uint32_t FLOW_CONTROL_TASK = 0x0002;
inline constexpr Register RX_FRAME_LIMIT{Space::usb, 0xd4ee};   // probably for each transfer; 0 is none
inline constexpr Register POWER_CUT{Space::usb, 0xd80a};
inline constexpr Register POWER_CUT_STATUS{Space::usb, 0xd81a};
inline constexpr Register USB_SENSITIVITY{Space::usb, 0xd824};
inline constexpr Register LINK_PULSE_TIMER{Space::usb, 0xd842};
inline constexpr Register USB_WATCHDOG{Space::usb, 0xe43c};

inline constexpr Register PHY_STATE{Space::phy, 0xa420};        // in bits 2:0
inline constexpr std::uint32_t PHY_EXTERNAL_INIT = 2, PHY_ON = 3, PHY_POWERED_DOWN = 5;
inline constexpr Register PHY_SLEEP{Space::phy, 0xa430};
inline constexpr std::uint32_t SLEEP_ALDPS = 0x0004;            // sleep while there is no link
inline constexpr Register PHY_EEE{Space::phy, 0xa432};
inline constexpr Register SRAM_ADDRESS{Space::phy, 0xa436};
inline constexpr Register SRAM_DATA{Space::phy, 0xa438};
inline constexpr Register PHY_BIAS{Space::phy, 0xa442};
inline constexpr Register PHY_HOLD_B{Space::phy, 0xa466};       // these two keep it in PHY_EXTERNAL_INIT
inline constexpr Register PHY_HOLD{Space::phy, 0xa468};
inline constexpr Register PHY_SPEED_SOURCE{Space::phy, 0xa5b4}; // bit 15 clear: a forced speed is BMCR's
inline constexpr Register EEE_ADVERTISEMENT{Space::phy, 0xa5d0};
inline constexpr Register ADVERTISEMENT_2500{Space::phy, 0xa5d4};
inline constexpr std::uint32_t OFFER_2500 = 0x0080;
inline constexpr Register EEE_2500{Space::phy, 0xa6d4};         // bit 0 offers it
inline constexpr Register PATCH_GRANT{Space::phy, 0xb800};      // bit 6 follows the request
inline constexpr Register PATCH_REQUEST{Space::phy, 0xb820};    // bit 4
inline constexpr Register SRAM2_ADDRESS{Space::phy, 0xb87c};
inline constexpr Register SRAM2_DATA{Space::phy, 0xb87e};
inline constexpr Register ADC_CONFIG{Space::phy, 0xbc06};
inline constexpr Register ADC_OFFSET{Space::phy, 0xbcfc};
inline constexpr Register SLOW_CLOCK_COUNT{Space::phy, 0xc426};
// clang-format on

constexpr Register mii_register(std::uint16_t number) {
  return {Space::phy, static_cast<std::uint16_t>(0xa400 + 2 * number)};
}

class Registers {
 public:
  explicit Registers(ControlPipe& pipe) : pipe_(pipe) {}

  std::uint32_t read(Register reg);
  void write(Register reg, std::uint32_t value);
  void change(Register reg, std::uint32_t clear_bits, std::uint32_t set_bits) {
    write(reg, (read(reg) & ~clear_bits) | set_bits);
  }
  void set(Register reg, std::uint32_t bits) { change(reg, 0, bits); }
  void clear(Register reg, std::uint32_t bits) { change(reg, bits, 0); }
  bool has(Register reg, std::uint32_t bits) { return (read(reg) & bits) == bits; }

  // Runs of bytes in the PLA or USB space, from a multiple of 4. Reads are whole dwords.
  void read_bytes(Register start, MutableBytes data);
  void write_bytes(Register start, Bytes data);

  // After a reset or a failure, the window may stand anywhere.
  void forget_window() { window_.reset(); }

 private:
  // The PLA or USB register through which `reg` is reached just now.
  Register reach(Register reg);

  ControlPipe& pipe_;
  std::optional<std::uint16_t> window_;
};

}  // namespace usbeth::drivers::r8152
