#include "ax88179/framing.hpp"

#include <cstdint>

namespace usbeth::drivers::ax88179 {
namespace {

constexpr std::size_t header_size = 8;
// The checksum engine is on for all frames, and would also "repair" forwarded ones.
constexpr std::uint32_t TX_LEAVE_CHECKSUMS = 1U << 31;  // word 0
constexpr std::uint32_t TX_PADDED = 0x80008000;         // word 1

}  // namespace

TxRules tx_rules(UsbSpeed speed) {
  // The chip finds the headers by itself, so any offset within a plain frame will do.
  constexpr std::size_t any_offset = 14 + 60;
  return {.header_size = header_size,
          .alignment = 4,
          .max_checksum_offset = any_offset,
          .segments_ipv4 = true,
          .max_segment_offset = any_offset,
          .max_segment_size = 0x3fff,
          .max_segments = 0xffff,
          .max_super_frame = 16384 - header_size,
          .last_super_frame_start = 15360,
          .avoided_multiple = bulk_packet_size(speed)};
}

void write_header(MutableBytes record, const TxRecord& kind) {
  const std::size_t length = record.size() - header_size;
  store_le32(record, 0, length | (kind.offload == TxOffload::none ? TX_LEAVE_CHECKSUMS : 0));
  store_le32(record, 4, kind.offload == TxOffload::segment ? kind.segment_size : 0);
}

std::size_t pad_lone_record(MutableBytes buffer, std::size_t length) {
  store_le32(buffer, 4, load_le32(buffer, 4) | TX_PADDED);
  buffer[length] = 0;
  return length + 1;
}

}  // namespace usbeth::drivers::ax88179
