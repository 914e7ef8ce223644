// Bulk IN: frames in slots of a multiple of 8 bytes, then a 32-bit descriptor for each, then a
// trailer that finds the descriptors. Bulk OUT: records with the length in the first word and the
// segment size in the second. Checksums are switched on for all frames at once, and the chip
// finds the headers by itself. The AX88179A's native mode widens the descriptors and the trailer to
// 64 bits, and aligns records to 8 bytes.
#include "emu/ax88179/framing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "emu/packet.hpp"

namespace usbeth::emu::ax88179 {
namespace {

constexpr std::uint8_t offload_ip = 0x01;
constexpr std::uint8_t offload_tcp = 0x02;

constexpr std::uint32_t rx_l4_error = 0x0001;
constexpr std::uint32_t rx_l3_error = 0x0002;
constexpr std::uint32_t rx_ipv4 = 0x0020;
constexpr std::uint32_t rx_ipv6 = 0x0040;
constexpr std::uint32_t rx_tagged = 0x0100;
constexpr std::uint32_t rx_native_stripped = 0x0400;
constexpr std::uint32_t rx_good = 0x0800;
constexpr std::uint32_t rx_group = 0x8000;
constexpr std::uint32_t rx_dummy = 0x80000000;
constexpr std::uint32_t rx_native_flags = 0x887f;
constexpr std::uint32_t rx_native_throughput = 0xa5a5a5a5;  // the trailer's second word; any value

constexpr std::uint32_t tx_leave_checksums = 0x80000000;  // word 0
constexpr std::uint32_t tx_mss_mask = 0x3fff;             // word 1
constexpr std::uint32_t tx_padded = 0x80008000;           // word 1
constexpr TxFormat tx_format{.length_mask = 0x1ffff, .fixed_mask = 0x7ffe0000};

constexpr unsigned native_check_shift = 21;  // word 0
constexpr std::uint32_t native_check_mask = 0x7f;
constexpr std::uint32_t native_padded = 1U << 28;
constexpr std::uint32_t native_insert_tag = 1U << 29;
constexpr std::uint32_t native_mss_mask = 0x7fff;  // word 1
constexpr std::uint32_t native_reserved = 0x8000;
constexpr TxFormat native_format{.length_mask = 0x1fffff, .fixed_mask = 0x40000000, .alignment = 8};

// The most that any shipping driver sends.
constexpr std::size_t max_transfer = 24576;
constexpr std::size_t max_native_transfer = 16384;
constexpr std::size_t max_before_tso = 16384;
constexpr std::size_t max_tso_frame = 16384;

struct Layer4 {
  std::uint8_t offload_bit = 0;  // in RXCOE and TXCOE
  std::uint32_t type = 0;        // in the receive descriptor
};

Layer4 layer4_of(const Headers& headers) {
  const bool v4 = headers.ip_version == 4;
  switch (headers.protocol) {
    case Protocol::udp:
      return v4 ? Layer4{0x04, 1} : Layer4{0x40, 1};
    case Protocol::icmp:
      return {0x08, 2};
    case Protocol::igmp:
      return {0x10, 3};
    case Protocol::tcp:
      return v4 ? Layer4{offload_tcp, 4} : Layer4{0x20, 4};
    case Protocol::icmp6:
      return {0x80, 5};
    case Protocol::none:
      break;
  }
  return {};
}

std::uint32_t rx_flags(Bytes frame, std::uint8_t offload) {
  std::uint32_t flags = rx_good;
  if (is_group_addressed(frame)) flags |= rx_group;
  if (has_tag(frame)) {
    const std::uint32_t priority = frame[ethernet_header_size] >> 5U;
    flags |= rx_tagged | priority << 12;
  }

  const Headers headers = parse_headers(frame);
  if (headers.ip_version == 6) flags |= rx_ipv6;
  if (headers.ip_version == 4) {
    flags |= rx_ipv4;
    if ((offload & offload_ip) != 0 && !ip_checksum_is_good(frame, headers)) flags |= rx_l3_error;
  }
  if (const Layer4 layer4 = layer4_of(headers); (offload & layer4.offload_bit) != 0) {
    flags |= layer4.type << 2;
    if (!l4_checksum_is_good(frame, headers)) flags |= rx_l4_error;
  }
  return flags;
}

void send_segmented(const TxRecord& record, std::uint8_t offload, TxWork& work, TxEngine& engine) {
  const Headers& headers = work.headers = parse_headers(record.frame);
  if (!engine.check_segmentable(record.frame, headers)) return;

  std::string_view fault;
  if (headers.ip_version != 4 || headers.tagged()) {
    fault = "of anything but untagged IPv4";
  } else if ((~offload & (offload_ip | offload_tcp)) != 0 ||
             (record.word0 & tx_leave_checksums) != 0) {
    fault = "with the IP or TCP checksum switched off";
  } else if (!ip_checksum_is_good(record.frame, headers)) {
    fault = "of a frame with a wrong IP checksum";
  }
  if (!fault.empty()) {
    engine.reject(ViolationKind::bad_offload, fmt::format("segmentation {}", fault));
    return;
  }
  engine.check_seed(record.frame, headers, headers.l4_size());
  engine.send(record.frame, work);
}

void send_record(const TxRecord& record, std::uint8_t offload, TxWork work, TxEngine& engine) {
  if (work.mss != 0) return send_segmented(record, offload, work, engine);
  work.headers = parse_headers(record.frame);
  // No driver leaves a tagged frame's checksums to this chip, so the model does not compute them.
  if ((record.word0 & tx_leave_checksums) == 0 && !work.headers.tagged()) {
    work.ip_checksum = work.headers.ip_version == 4 && (offload & offload_ip) != 0;
    work.l4_checksum = (offload & layer4_of(work.headers).offload_bit) != 0;
  }
  engine.send(record.frame, work);
}

void check_limits(const TxRecord& record, std::size_t mss, bool is_last, std::size_t limit,
                  TxEngine& engine) {
  if (mss == 0) {
    if (!is_last || record.end <= limit) return;
    engine.report(ViolationKind::transfer_too_long,
                  fmt::format("{} bytes of records; the limit is {}", record.end, limit));
  } else if (!is_last) {
    engine.report(ViolationKind::transfer_too_long,
                  "a transfer goes on after a record that is to be segmented");
  } else if (record.start > max_before_tso || record.frame.size() > max_tso_frame) {
    engine.report(ViolationKind::transfer_too_long,
                  fmt::format("{} bytes to segment after {} of records; the limits are {} and {}",
                              record.frame.size(), record.start, max_tso_frame, max_before_tso));
  }
}

// OpenBSD's way to keep a transfer off a packet boundary.
bool is_empty_padded_record(Bytes rest) {
  return rest.size() == TxRecord::header_size && load_le32(rest, 0) == 0 &&
         load_le32(rest, 4) == tx_padded;
}

// Empty if nothing is wrong.
std::string native_header_fault(const TxRecord& record, bool checks_headers) {
  const std::size_t length = record.frame.size();
  const std::size_t sum = (length + (length >> 8) + (length >> 16)) & native_check_mask;
  const std::size_t wanted = checks_headers ? sum : 0;
  const std::size_t found = record.word0 >> native_check_shift & native_check_mask;
  if (found != wanted) {
    return fmt::format(
        "the header check field holds {:#04x}, not {:#04x}, for {} bytes with the "
        "check turned {} (0xcc)",
        found, wanted, length, checks_headers ? "on" : "off");
  }
  if ((record.word0 & tx_leave_checksums) != 0) {
    return "bit 31 of a native header, which ASIX names but no driver sets";
  }
  if ((record.word1 & native_reserved) != 0) return "the reserved bit 47 of a native header";
  return {};
}

}  // namespace

void pack_frame(Bytes frame, const RxFormat& format, Aggregate& aggregate) {
  const bool strips = format.strip_tags && has_tag(frame);
  const std::size_t size = frame.size() - (strips ? tag_size : 0);
  const std::size_t start = format.align_ip ? 2 : 0;
  const std::size_t length = start + size + (format.keep_fcs ? fcs_size : 0);
  const MutableBytes slot = aggregate.extend(round_up(length, 8));
  std::ranges::fill(slot.last(8), Aggregate::filler);
  if (format.align_ip) store_le16(slot, 0, 0xeeee);
  if (strips) {
    copy_bytes(frame.subspan(ether_type_offset + tag_size),
               copy_bytes(frame.first(ether_type_offset), slot.subspan(start)));
  } else {
    copy_bytes(frame, slot.subspan(start));
  }
  if (format.keep_fcs) store_le32(slot, start + size, frame_check_sequence(frame));
  std::uint32_t flags = rx_flags(frame, format.offload);
  if (format.hides_bad_checksums) flags &= ~(rx_l3_error | rx_l4_error);
  if (format.native) flags = (flags & rx_native_flags) | (strips ? rx_native_stripped : 0);
  aggregate.descriptors.push_back(static_cast<std::uint32_t>(length << 16) | flags);
  if (format.native) {
    aggregate.descriptors.push_back(strips ? load_be16(frame, ethernet_header_size) : 0U);
  } else if (format.dummies) {
    aggregate.descriptors.push_back(rx_dummy);
  }
}

void append_descriptors(const RxFormat& format, Aggregate& aggregate) {
  const std::size_t offset = aggregate.bytes().size();
  const std::size_t count = aggregate.descriptors.size();
  for (const std::uint32_t descriptor : aggregate.descriptors) {
    store_le32(aggregate.extend(4), 0, descriptor);
  }
  if (format.native) {
    store_le32(aggregate.extend(4), 0, offset << 13 | count / 2);
    store_le32(aggregate.extend(4), 0, rx_native_throughput);
    return;
  }
  if (count % 2 == 0) store_le32(aggregate.extend(4), 0, 0);
  store_le32(aggregate.extend(4), 0, offset << 16 | count);
}

void unpack_transfer(Bytes transfer, std::uint8_t offload, UsbSpeed speed, TxEngine& engine) {
  std::size_t end = 0;
  while (const auto record = engine.next_record(transfer, end, tx_format)) {
    end = record->end;
    const Bytes rest = transfer.subspan(end);
    const bool padded = (record->word1 & tx_padded) == tx_padded;
    const bool ends_padded = padded ? rest.size() == 1 : is_empty_padded_record(rest);
    const std::size_t mss = record->word1 & tx_mss_mask;
    check_limits(*record, mss, ends_padded || rest.size() < TxRecord::header_size, max_transfer,
                 engine);
    if (padded && (!ends_padded || end % bulk_packet_size(speed) != 0)) {
      engine.report(ViolationKind::bad_padding,
                    fmt::format("the padding flag on a record that ends at {} of {}; it is for a "
                                "last record that ends a USB packet, with one byte after it",
                                end, transfer.size()));
    }

    if ((record->word1 & ~tx_mss_mask) != (padded ? tx_padded : 0)) {
      engine.reject(
          ViolationKind::bad_record,
          fmt::format("unknown flags in the header's second word, {:#010x}", record->word1));
    } else {
      send_record(*record, offload, {.mss = mss}, engine);
    }
    if (ends_padded) return;
  }
}

void unpack_native_transfer(Bytes transfer, std::uint8_t offload, bool checks_headers,
                            UsbSpeed speed, TxEngine& engine) {
  std::size_t end = 0;
  while (const auto record = engine.next_record(transfer, end, native_format)) {
    end = record->end;
    const std::size_t padded_end = round_up(end, native_format.alignment);
    const bool padded = (record->word0 & native_padded) != 0;
    const bool ends_padded = padded && transfer.size() == padded_end + 8;
    TxWork work{.mss = record->word1 & native_mss_mask};
    check_limits(*record, work.mss, ends_padded || padded_end >= transfer.size(),
                 max_native_transfer, engine);
    const bool ends_packet = padded_end % bulk_packet_size(speed) == 0;
    if (padded_end > transfer.size()) {
      engine.report(ViolationKind::bad_padding, "the last record is not padded to 8 bytes");
    } else if (padded && checks_headers) {
      engine.report(ViolationKind::bad_padding,
                    "the padding flag, which no driver sets with the header check on (0xcc)");
    } else if (!padded && !checks_headers && ends_packet && padded_end == transfer.size()) {
      engine.report(ViolationKind::bad_padding,
                    "a transfer of whole USB packets, which needs the padding flag and eight more "
                    "bytes with the header check off (0xcc)");
    } else if (padded && (!ends_padded || !ends_packet)) {
      engine.report(ViolationKind::bad_padding,
                    fmt::format("the padding flag on a record that ends at {} of {}; it is for a "
                                "last record that ends a USB packet, with eight bytes after it",
                                padded_end, transfer.size()));
    }
    if ((record->word0 & native_insert_tag) != 0) {
      work.tag = static_cast<std::uint16_t>(record->word1 >> 16);
    }
    if (std::string fault = native_header_fault(*record, checks_headers); !fault.empty()) {
      engine.reject(ViolationKind::bad_record, std::move(fault));
    } else {
      send_record(*record, offload, work, engine);
    }
    if (ends_padded) return;
  }
}

}  // namespace usbeth::emu::ax88179
