// Bulk IN: records of a 24-byte descriptor, the frame and its FCS, padded to 8 bytes. Bulk OUT:
// records whose header asks for each offload and says where the TCP or UDP header is.
#include "emu/rtl8153/framing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "emu/packet.hpp"

namespace usbeth::emu::rtl8153 {
namespace {

constexpr std::size_t rx_descriptor_size = 24;
constexpr std::uint32_t rx_tag_removed = 1U << 16;  // word 1
constexpr std::uint32_t rx_ipv4 = 1U << 19;
constexpr std::uint32_t rx_ipv6 = 1U << 20;
constexpr std::uint32_t rx_tcp = 1U << 22;
constexpr std::uint32_t rx_udp = 1U << 23;
constexpr std::uint32_t rx_tcp_failed = 1U << 21;  // word 2
constexpr std::uint32_t rx_udp_failed = 1U << 22;
constexpr std::uint32_t rx_ip_failed = 1U << 23;

constexpr std::uint32_t tx_segment_ipv4 = 1U << 28;  // word 0
constexpr std::uint32_t tx_segment_ipv6 = 1U << 27;
constexpr std::uint32_t tx_udp = 1U << 31;  // word 1
constexpr std::uint32_t tx_tcp = 1U << 30;
constexpr std::uint32_t tx_ipv4 = 1U << 29;
constexpr std::uint32_t tx_ipv6 = 1U << 28;
constexpr std::uint32_t tx_checksums = tx_udp | tx_tcp | tx_ipv4 | tx_ipv6;
constexpr std::uint32_t tx_insert_tag = 1U << 16;
// Always the first and the last piece of a frame, and never "large send".
constexpr TxFormat tx_format{
    .length_mask = 0x3ffff, .fixed_mask = 0xe6000000, .fixed_value = 0xc0000000};

// The most that any shipping driver sends. Realtek's own counts records, not bytes.
constexpr std::size_t long_transfer = 16384;
constexpr std::size_t max_records_when_long = 16;
constexpr std::size_t max_tso_frame = 32768;
constexpr std::size_t long_tso_frame = 16384;
constexpr std::size_t max_segments_when_long = 16;

bool wants_segmentation(const TxRecord& record) {
  return (record.word0 & (tx_segment_ipv4 | tx_segment_ipv6)) != 0;
}

// The checksum's header offset, or the segment size.
std::size_t offload_field(const TxRecord& record) { return record.word1 >> 17 & 0x7ff; }

void reject_offload(const TxRecord& record, const Headers& headers, TxEngine& engine) {
  engine.reject(ViolationKind::bad_offload,
                fmt::format("the header {:#010x} {:#010x} does not fit a frame with IP version {} "
                            "and protocol {} at offset {}",
                            record.word0, record.word1, headers.ip_version,
                            static_cast<int>(headers.protocol), headers.l4));
}

void send_segmented(const TxRecord& record, TxWork& work, TxEngine& engine) {
  const Headers& headers = work.headers = parse_headers(record.frame);
  if (!engine.check_segmentable(record.frame, headers)) return;
  const bool v4 = headers.ip_version == 4;
  work.mss = offload_field(record);
  if ((record.word0 & (v4 ? tx_segment_ipv6 : tx_segment_ipv4)) != 0 ||
      (record.word0 >> 18 & 0x7f) != headers.l4 || (record.word1 & tx_checksums) != 0 ||
      work.mss == 0) {
    reject_offload(record, headers, engine);
    return;
  }

  const std::size_t payload = record.frame.size() - tcp_headers_size(record.frame, headers);
  if (record.frame.size() > max_tso_frame) {
    engine.report(ViolationKind::transfer_too_long,
                  fmt::format("a frame of {} bytes to segment; the limit is {}",
                              record.frame.size(), max_tso_frame));
  } else if (record.frame.size() > long_tso_frame && payload > max_segments_when_long * work.mss) {
    engine.report(
        ViolationKind::transfer_too_long,
        fmt::format("{} bytes in segments of {}; over {} bytes the limit is {} segments",
                    record.frame.size(), work.mss, long_tso_frame, max_segments_when_long));
  }
  engine.check_seed(record.frame, headers, v4 ? headers.l4_size() : 0);
  work.trust_seed = !v4;
  engine.send(record.frame, work);
}

void send_checksummed(const TxRecord& record, TxWork& work, TxEngine& engine) {
  const Headers& headers = work.headers = parse_headers(record.frame);
  const std::uint32_t l3 = headers.ip_version == 4   ? tx_ipv4
                           : headers.ip_version == 6 ? tx_ipv6
                                                     : 0;
  const std::uint32_t l4 = headers.protocol == Protocol::tcp   ? tx_tcp
                           : headers.protocol == Protocol::udp ? tx_udp
                                                               : 0;
  const std::uint32_t asked = record.word1 & tx_checksums;
  work.ip_checksum = l3 == tx_ipv4;
  work.l4_checksum = asked != l3;
  work.trust_seed = l3 == tx_ipv6;
  if (work.l4_checksum) {
    if (asked != (l3 | l4) || offload_field(record) != headers.l4) {
      reject_offload(record, headers, engine);
      return;
    }
    engine.check_seed(record.frame, headers, headers.l4_size());
  }
  engine.send(record.frame, work);
}

}  // namespace

void pack_frame(Bytes frame, bool strip_tag, bool hides_bad_checksums, Aggregate& aggregate) {
  // The bits that drivers must ignore are set as a real chip was seen to set them. Among them is
  // the failure bit of each protocol that the frame does not carry.
  std::uint32_t word1 = 0x40000000;
  std::uint32_t word2 = rx_tcp_failed | rx_udp_failed;

  const Headers headers = parse_headers(frame);
  word2 |= static_cast<std::uint16_t>(headers.end - headers.l3);
  if (headers.ip_version == 6) word1 |= rx_ipv6;
  if (headers.ip_version == 4) {
    word1 |= rx_ipv4;
    if (!ip_checksum_is_good(frame, headers) && !hides_bad_checksums) word2 |= rx_ip_failed;
  }
  if (const bool tcp = headers.protocol == Protocol::tcp;
      tcp || headers.protocol == Protocol::udp) {
    word1 |= tcp ? rx_tcp : rx_udp;
    if (l4_checksum_is_good(frame, headers) || hides_bad_checksums) {
      word2 &= ~(tcp ? rx_tcp_failed : rx_udp_failed);
    }
  }

  Bytes rest = frame.subspan(ether_type_offset);
  if (strip_tag && has_tag(frame)) {
    word1 |= rx_tag_removed | load_le16(rest, 2);
    rest = rest.subspan(tag_size);
  }

  const std::size_t length = ether_type_offset + rest.size() + fcs_size;
  const MutableBytes record = aggregate.extend(rx_descriptor_size + round_up(length, 8));
  std::ranges::fill(record.last(8), Aggregate::filler);
  store_le32(record, 0, 0x04480000 | length);
  store_le32(record, 4, word1);
  store_le32(record, 8, word2);
  store_le32(record, 12, 0x06020000);
  std::ranges::fill(record.subspan(16, 8), 0);
  const MutableBytes body = record.subspan(rx_descriptor_size);
  copy_bytes(rest, copy_bytes(frame.first(ether_type_offset), body));
  store_le32(body, length - fcs_size, frame_check_sequence(frame));
}

void unpack_transfer(Bytes transfer, TxEngine& engine) {
  std::size_t end = 0;
  std::size_t records = 0;
  while (const auto record = engine.next_record(transfer, end, tx_format)) {
    end = record->end;
    ++records;

    TxWork work;
    if ((record->word1 & tx_insert_tag) != 0) work.tag = __builtin_bswap16(record->word1 & 0xffff);
    if (wants_segmentation(*record)) {
      send_segmented(*record, work, engine);
    } else if ((record->word1 & tx_checksums) != 0) {
      send_checksummed(*record, work, engine);
    } else {
      engine.send(record->frame, work);
    }
  }
  if (end > long_transfer && records > max_records_when_long) {
    engine.report(ViolationKind::transfer_too_long,
                  fmt::format("{} records in {} bytes; over {} bytes the limit is {} records",
                              records, end, long_transfer, max_records_when_long));
  }
}

}  // namespace usbeth::emu::rtl8153
