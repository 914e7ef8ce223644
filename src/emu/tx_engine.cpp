#include "emu/tx_engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "emu/packet.hpp"

namespace usbeth::emu {
namespace {

constexpr std::size_t tcp_flags_offset = 13;
constexpr std::uint8_t tcp_fin = 0x01;
constexpr std::uint8_t tcp_psh = 0x08;
constexpr std::uint8_t tcp_cwr = 0x80;

std::optional<TxRecord> record_at(Bytes transfer, std::size_t start, const TxFormat& format) {
  const std::size_t frame_start = start + TxRecord::header_size;
  if (frame_start > transfer.size()) return std::nullopt;
  const std::uint32_t word0 = load_le32(transfer, start);
  const std::size_t length = word0 & format.length_mask;
  if ((word0 & format.fixed_mask) != format.fixed_value || length < ethernet_header_size ||
      length > transfer.size() - frame_start) {
    return std::nullopt;
  }
  return TxRecord{word0, load_le32(transfer, start + 4), transfer.subspan(frame_start, length),
                  start, frame_start + length};
}

void spoil_checksum(MutableBytes frame, const Headers& headers) {
  frame[headers.checksum_offset()] ^= 0x55;
}

}  // namespace

std::size_t tcp_headers_size(Bytes frame, const Headers& headers) {
  return headers.l4 + (frame[headers.l4 + 12] >> 4U) * std::size_t{4};
}

std::optional<TxRecord> TxEngine::next_record(Bytes transfer, std::size_t end,
                                              const TxFormat& format) {
  const std::size_t start = (end + format.alignment - 1) & ~(format.alignment - 1);
  if (start >= transfer.size() || (core_.traits.broken_aggregation && end != 0))
    return std::nullopt;
  if (auto record = record_at(transfer, start, format)) {
    ++core_.reporter.counters.tx_records;
    return record;
  }

  if (end != 0) {
    // The likely mistakes: no alignment at all, and that of another chip or direction.
    for (const std::size_t other : {end, round_up(end, 4), round_up(end, 8)}) {
      if (!record_at(transfer, other, format)) continue;
      reject(ViolationKind::misaligned_record,
             fmt::format("a record starts at offset {}; it belongs at {}", other, start));
      return std::nullopt;
    }
  }
  if (transfer.size() - start < TxRecord::header_size) {
    report(ViolationKind::bad_padding, fmt::format("{} stray bytes end a transfer of {}",
                                                   transfer.size() - end, transfer.size()));
  } else {
    reject(ViolationKind::bad_record,
           fmt::format("the header {:#010x} at offset {} of {} has a wrong length or wrong flags",
                       load_le32(transfer, start), start, transfer.size()));
  }
  return std::nullopt;
}

void TxEngine::report(ViolationKind kind, std::string message) {
  core_.reporter.violate(kind, std::move(message));
}

void TxEngine::reject(ViolationKind kind, std::string message) {
  ++core_.reporter.counters.drops.tx_invalid;
  report(kind, std::move(message));
}

void TxEngine::check_seed(Bytes frame, const Headers& headers, std::size_t length) {
  const std::uint16_t found = load_be16(frame, headers.checksum_offset());
  const std::uint16_t wanted = pseudo_header_sum(frame, headers, length);
  if (found % 0xffff == wanted % 0xffff) return;
  report(ViolationKind::bad_checksum_seed,
         fmt::format("the checksum field holds {:#06x}, not {:#06x}, the sum of the pseudo-header "
                     "{} its length",
                     found, wanted, length == 0 ? "without" : "with"));
}

bool TxEngine::check_segmentable(Bytes frame, const Headers& headers) {
  std::string_view fault;
  if (headers.protocol != Protocol::tcp || headers.end != frame.size()) {
    fault = "is not TCP, or whose IP length is not that of the whole frame";
  } else if (const std::size_t size = tcp_headers_size(frame, headers);
             size < headers.l4 + 20 || size >= frame.size()) {
    fault = "has a broken TCP header or no payload";
  } else if ((frame[headers.l4 + tcp_flags_offset] & tcp_cwr) != 0) {
    fault = "carries CWR";
  } else {
    return true;
  }
  reject(ViolationKind::bad_offload, fmt::format("segmentation of a frame that {}", fault));
  return false;
}

void TxEngine::send(Bytes frame, const TxWork& work) {
  if (work.mss != 0) {
    segment(frame, work);
    return;
  }
  if (!check_length(frame.size(), work)) return;

  const Headers& headers = work.headers;
  const MutableBytes room = prepare(frame.size());
  copy_bytes(frame, room);
  if (work.ip_checksum) insert_ip_checksum(room, headers);
  if (work.l4_checksum && work.trust_seed) {
    insert_l4_checksum(room, headers, load_be16(frame, headers.checksum_offset()));
  } else if (work.l4_checksum) {
    insert_l4_checksum(room, headers);
  }
  if (core_.traits.broken_tx_checksum && work.l4_checksum) spoil_checksum(room, headers);
  commit(room, frame.size(), work);
}

void TxEngine::segment(Bytes frame, const TxWork& work) {
  Headers headers = work.headers;
  const Bytes head = frame.first(tcp_headers_size(frame, headers));
  const Bytes payload = frame.subspan(head.size());
  if (!check_length(head.size() + std::min(work.mss, payload.size()), work)) return;
  const std::size_t seed = work.trust_seed ? load_be16(head, headers.checksum_offset())
                                           : pseudo_header_sum(head, headers, 0);

  for (std::size_t at = 0, number = 0; at < payload.size(); at += work.mss, ++number) {
    const Bytes piece = payload.subspan(at, std::min(work.mss, payload.size() - at));
    headers.end = head.size() + piece.size();
    const MutableBytes room = prepare(headers.end);
    copy_bytes(piece, copy_bytes(head, room));

    if (headers.ip_version == 4) {
      store_be16(room, headers.l3 + 2, headers.end - headers.l3);
      store_be16(room, headers.l3 + 4, load_be16(head, headers.l3 + 4) + number);
      insert_ip_checksum(room, headers);
    } else {
      store_be16(room, headers.l3 + 4, headers.end - headers.l3 - 40);
    }
    store_be32(room, headers.l4 + 4, load_be32(head, headers.l4 + 4) + at);
    if (at + piece.size() < payload.size()) {
      room[headers.l4 + tcp_flags_offset] &= static_cast<std::uint8_t>(~(tcp_fin | tcp_psh));
    }
    insert_l4_checksum(room, headers, seed + headers.l4_size());
    if (core_.traits.broken_tso && number != 0) spoil_checksum(room, headers);
    commit(room, headers.end, work);
  }
}

bool TxEngine::check_length(std::size_t size, const TxWork& work) {
  if (work.tag) size += tag_size;
  if (size <= max_frame_) return true;
  reject(
      ViolationKind::frame_too_long,
      fmt::format("a frame of {} bytes, while the chip is set for at most {}", size, max_frame_));
  return false;
}

MutableBytes TxEngine::prepare(std::size_t size) {
  return core_.tx_fifo.queue().prepare(std::max(size + tag_size, min_frame_size));
}

void TxEngine::commit(MutableBytes room, std::size_t size, const TxWork& work) {
  if (work.tag) {
    std::memmove(&room[ether_type_offset + tag_size], &room[ether_type_offset],
                 size - ether_type_offset);
    store_be16(room, ether_type_offset, tag_type);
    store_be16(room, ether_type_offset + 2, *work.tag);
    size += tag_size;
  }
  for (; size < min_frame_size; ++size) room[size] = 0;
  core_.tx_fifo.queue().commit(size, offered_);
}

}  // namespace usbeth::emu
