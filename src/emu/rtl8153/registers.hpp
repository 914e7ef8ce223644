// The RTL8153's two register spaces, and the registers to which the model gives a meaning. The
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
constexpr Field max_rx_frame{pla_space | 0xc016, 0xffff};
constexpr Field filter_engine{pla_space | 0xc0b4, 0x01};
constexpr Address multicast_filter = pla_space | 0xcd00;
constexpr Address factory_address = pla_space | 0xd000;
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
constexpr Field no_aggregation{0xd406, 0x10};
constexpr Field rx_timer{0xd42c, 0xffff};        // in units of 8 ns
constexpr Field early_size{0xd42e, 0xffff};      // in units of 4 bytes; later 8
constexpr Field later_rx_timer{0xd432, 0xffff};  // on the RTL8153A, a power status
constexpr Field apply_aggregation{0xd437, 0x03};
constexpr Field in_buffer_running{0xd4b0, 0x01};
constexpr Field out_buffer_running{0xd4b0, 0x02};
}  // namespace usb

// The chips whose bring-up is known, one bit each.
namespace chip {
constexpr unsigned a1 = 0x01;
constexpr unsigned a2 = 0x02;
constexpr unsigned a3 = 0x04;
constexpr unsigned a4 = 0x08;
constexpr unsigned a = a1 | a2 | a3 | a4;
constexpr unsigned b = 0x10;
constexpr unsigned c = 0x20;
constexpr unsigned any = a | b | c;

// 0 for the others.
constexpr unsigned of(std::uint16_t version) {
  if (version >= 0x5c00 && version <= 0x5c30) return a1 << (version >> 4 & 3);
  if (version == 0x6000 || version == 0x6010) return b;
  return version == 0x6400 ? c : 0;
}
}  // namespace chip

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

  MutableBytes at(Address address, std::size_t size) {
    return MutableBytes(bytes_).subspan(address, size);
  }
  Bytes at(Address address, std::size_t size) const { return Bytes(bytes_).subspan(address, size); }

 private:
  std::vector<std::uint8_t> bytes_ = std::vector<std::uint8_t>(2 * pla_space);
};

}  // namespace usbeth::emu::rtl8153
