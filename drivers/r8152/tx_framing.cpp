#include "r8152/framing.hpp"

#include <algorithm>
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

// What the descriptor's fields can hold, and what Realtek's drivers keep to.
constexpr std::size_t max_checksum_offset = 2047, max_segment_offset = 127;
constexpr std::size_t max_segment_size = 2047, max_segments = 16;
constexpr std::size_t short_transfer = 16384, records_in_long_transfer = 16;

class RealtekPacker final : public Packer {
 public:
  explicit RealtekPacker(bool aggregates)
      : aggregates_(aggregates),
        max_super_frame_((aggregates ? 32768 : short_transfer) - tx_descriptor_size) {}

  TxLoad pack(net::TxSource& source, MutableBytes buffer) override {
    TxLoad load;
    do {
      std::size_t limit = source.limits().bytes;
      if (load.records >= records_in_long_transfer) limit = std::min(limit, short_transfer);
      const net::TxSource::Place place{buffer, round_up(load.length, 4), tx_descriptor_size};
      const std::size_t room = std::min(net::room_at(place, limit), max_super_frame_);
      const net::Outbound* packet = source.next(load, room);
      if (packet == nullptr) break;
      const std::size_t offset = packet->layout().transport;
      const std::size_t segments =
          offset <= max_segment_offset && packet->segment_size() <= max_segment_size
              ? std::min(source.segments_within(*packet, load, room), max_segments)
              : 1;
      load.append(
          source.take(*packet, segments, offset <= max_checksum_offset, place, write_header));
    } while (aggregates_);
    return load;
  }

 private:
  bool aggregates_;
  std::size_t max_super_frame_;
};

}  // namespace

std::unique_ptr<Packer> make_packer(const TxFeatures& features) {
  return std::make_unique<RealtekPacker>(features.aggregates);
}

void write_header(MutableBytes record, const net::TxRecord& kind) {
  const MutableBytes frame = record.subspan(tx_descriptor_size);
  std::uint64_t word0 = TX_WHOLE_FRAME | frame.size();
  std::uint64_t word1 = 0;
  if (kind.offload == net::TxOffload::segment) {
    word0 |= (kind.ipv6 ? TX_SEGMENT_IPV6 : TX_SEGMENT_IPV4) | kind.transport_offset
                                                                   << TX_TCP_OFFSET_SHIFT;
    word1 = kind.segment_size << TX_OFFSET_OR_MSS_SHIFT;
    if (kind.ipv6) prepare_ipv6_super_frame(frame, kind.transport_offset);
  } else if (kind.offload == net::TxOffload::checksum) {
    word1 = (kind.udp ? TX_SUM_UDP : TX_SUM_TCP) | (kind.ipv6 ? TX_SUM_IPV6 : TX_SUM_IPV4) |
            kind.transport_offset << TX_OFFSET_OR_MSS_SHIFT;
  }
  store_le32(record, 0, word0);
  store_le32(record, 4, word1);
}

}  // namespace usbeth::drivers::r8152
