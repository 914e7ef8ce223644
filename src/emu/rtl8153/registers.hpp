// Realtek's two register spaces, and the registers to which the model gives a meaning. The
// rest is plain storage.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "usbeth/bytes.hpp"

namespace usbeth::emu::rtl8153 {

// An address in the PLA space (the MAC) has this bit added; one in the USB space does not.
using Address = std::uint32_t;
constexpr Address pla_space = 0x10000;

// Some bits of a register.
struct Field {
  Address address = 0;
  std::uint32_t mask = 0;
};

namespace pla {
constexpr Address station_address = pla_space | 0xc000;
constexpr Field accept_all_unicast{pla_space | 0xc010, 0x01};
constexpr Field accept_own{pla_space | 0xc010, 0x02};
constexpr Field accept_multicast{pla_space | 0xc010, 0x04};
constexpr Field accept_broadcast{pla_space | 0xc010, 0x08};
constexpr Field accept_any{pla_space | 0xc010, 0x0f};
constexpr Field strip_tags{pla_space | 0xc012, 0xc0};  // RTL8156: outer and inner
constexpr Field max_rx_frame{pla_space | 0xc016, 0xffff};
constexpr Field pause_level{pla_space | 0xc0a6, 0xffff};  // RTL8156
constexpr Field release_level{pla_space | 0xc0aa, 0xffff};
constexpr Field filter_engine{pla_space | 0xc0b4, 0x01};
constexpr Address multicast_filter = pla_space | 0xcd00;
constexpr Address factory_address = pla_space | 0xd000;
constexpr Field has_flash{pla_space | 0xd3ae, 0x02};
constexpr Field efuse_read{pla_space | 0xdd03, 0x80};  // the top of the command word
constexpr Field aldps_left{pla_space | 0xe000, 0x0100};
constexpr Field autoload_done{pla_space | 0xe004, 0x02};
constexpr Field tx_idle{pla_space | 0xe610, 0x0800};
constexpr Field version{pla_space | 0xe612, 0x7cf0};
constexpr Field max_tx_frame{pla_space | 0xe615, 0xff};  // in units of 64 bytes
constexpr Field zero_counters{pla_space | 0xe800, 0x01};
constexpr Field tx_enable{pla_space | 0xe813, 0x04};
constexpr Field rx_enable{pla_space | 0xe813, 0x08};
constexpr Field mac_reset{pla_space | 0xe813, 0x10};
constexpr Field unlocked{pla_space | 0xe81c, 0xc0};
constexpr Address wake_configuration = pla_space | 0xe820;  // four bytes, under the lock
constexpr Field list_ready{pla_space | 0xe84f, 0x02};
constexpr Field rx_fifo_empty{pla_space | 0xe84f, 0x10};
constexpr Field tx_fifo_empty{pla_space | 0xe84f, 0x20};
constexpr Field out_of_band{pla_space | 0xe84f, 0x80};
constexpr Field strip_tag{pla_space | 0xe854, 0x40};
constexpr Field rx_gate_closed{pla_space | 0xe85a, 0x08};
constexpr Field phy_base{pla_space | 0xe86c, 0xf000};
constexpr Address counters = pla_space | 0xe890;
constexpr Field fifo_lent{pla_space | 0xe8de, 0x4000};
constexpr Field rebuild_list{pla_space | 0xe8de, 0x8000};
constexpr Field link_status{pla_space | 0xe908, 0xffff};
constexpr Address phy_window = pla_space | 0xb000;  // 4 KiB
}  // namespace pla

namespace usb {
constexpr Field flash_loaded{0xd284, 0x04};
constexpr Field flash_bypassed{0xd284, 0x20};
constexpr Field rx_path_reset{0xd406, 0x08};  // RTL8156A
constexpr Field no_aggregation{0xd406, 0x10};
constexpr Field rx_timer{0xd42c, 0xffff};        // in units of 8 ns
constexpr Field early_size{0xd42e, 0xffff};      // in units of 4 bytes; later 8
constexpr Field later_rx_timer{0xd432, 0xffff};  // on the RTL8153A, a power status
constexpr Field apply_aggregation{0xd437, 0x03};
constexpr Field in_buffer_running{0xd4b0, 0x01};
constexpr Field out_buffer_running{0xd4b0, 0x02};
constexpr Field flow_control_task{0xd4e8, 0x02};
}  // namespace usb

constexpr bool overlaps(Address address, std::size_t size, Address other, std::size_t other_size) {
  return address < other + other_size && other < address + size;
}

constexpr bool in_phy_window(Address address) {
  return overlaps(address, 1, pla::phy_window, 0x1000);
}

class Registers {
 public:
  // In place, not shifted down.
  std::uint32_t get(Field field) const { return load_le32(bytes_, field.address) & field.mask; }
  bool has(Field field) const { return get(field) == field.mask; }

  void put(Field field, std::uint32_t value) {
    const std::uint32_t rest = load_le32(bytes_, field.address) & ~field.mask;
    store_le32(bytes_, field.address, rest | (value & field.mask));
  }
  void set(Field field, bool on) { put(field, on ? field.mask : 0); }

  // Clears the bits, and tells whether they were set.
  bool take(Field field) {
    const bool was_set = has(field);
    set(field, false);
    return was_set;
  }

  // The PHY register that an address in the window reaches.
  std::uint16_t phy_address(Address address) const {
    return static_cast<std::uint16_t>(get(pla::phy_base) | (address & 0xfff));
  }

  MutableBytes at(Address address, std::size_t size) {
    return MutableBytes(bytes_).subspan(address, size);
  }
  Bytes at(Address address, std::size_t size) const { return Bytes(bytes_).subspan(address, size); }

 private:
  std::vector<std::uint8_t> bytes_ = std::vector<std::uint8_t>(2 * pla_space);
};

}  // namespace usbeth::emu::rtl8153
