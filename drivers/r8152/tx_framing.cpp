#include "r8152/framing.hpp"

#include <cstdint>

#include "net/headers.hpp"

namespace usbeth::drivers::r8152 {
namespace {

constexpr std::size_t tx_descriptor_size = 8;

// Word 0.
constexpr std::uint32_t TX_WHOLE_FRAME = 3U << 30, TX_SEGMENT_IPV4 = 1 << 28,
                        TX_SEGMENT_IPV6 = 1 << 27;
constexpr int TX_TCP_OFFSET_SHIFT = 18;
// Word 1.
constexpr std::uint32_t TX_SUM_UDP = 1U << 31, TX_SUM_TCP = 1 << 30, TX_SUM_IPV4 = 1 << 29,
                        TX_SUM_IPV6 = 1 << 28;
constexpr int TX_OFFSET_OR_MSS_SHIFT = 17;

// For IPv6 the chip adds each segment's length to the sum, so it must not hold one already.
void prepare_ipv6_super_frame(MutableBytes frame, std::size_t transport) {
  const net::Layout layout{.network = net::ethernet_header,
                           .transport = static_cast<std::uint16_t>(transport),
                           .protocol = net::tcp::protocol,
                           .ipv6 = true};
  store_be16(frame, transport + net::tcp::checksum,
             net::pseudo_header_sum(frame, layout, transport));
  store_be16(frame, layout.network + net::ipv6::length, 0);
}

}  // namespace

TxRules tx_rules() {
  return {.header_size = tx_descriptor_size,
          .alignment = 4,
          .max_checksum_offset = 2047,
          .segments_ipv4 = true,
          .segments_ipv6 = true,
          .max_segment_offset = 127,
          .max_segment_size = 2047,
          .max_segments = 16,
          .max_super_frame = 32768 - tx_descriptor_size,
          .long_transfer = 16384,
          .records_in_long_transfer = 16};
}

void write_header(MutableBytes record, const TxRecord& kind) {
  const MutableBytes frame = record.subspan(tx_descriptor_size);
  std::uint64_t word0 = TX_WHOLE_FRAME | frame.size();
  std::uint64_t word1 = 0;
  if (kind.offload == TxOffload::segment) {
    word0 |= (kind.ipv6 ? TX_SEGMENT_IPV6 : TX_SEGMENT_IPV4) | kind.transport_offset
                                                                   << TX_TCP_OFFSET_SHIFT;
    word1 = kind.segment_size << TX_OFFSET_OR_MSS_SHIFT;
    if (kind.ipv6) prepare_ipv6_super_frame(frame, kind.transport_offset);
  } else if (kind.offload == TxOffload::checksum) {
    word1 = (kind.udp ? TX_SUM_UDP : TX_SUM_TCP) | (kind.ipv6 ? TX_SUM_IPV6 : TX_SUM_IPV4) |
            kind.transport_offset << TX_OFFSET_OR_MSS_SHIFT;
  }
  store_le32(record, 0, word0);
  store_le32(record, 4, word1);
}

}  // namespace usbeth::drivers::r8152
