// The records of pcap and pcapng files, little-endian. libpcap cannot write pcapng, and writes
// pcap through stdio, a call at a time, which blocks.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "usbeth/bytes.hpp"

namespace usbeth::capture {

enum class Format { pcap, pcapng };

using Timestamp = std::chrono::microseconds;  // since 1970

// What never reached the recorder. The chip's counts are empty if it keeps none.
struct AdapterLosses {
  std::uint64_t bad_frames = 0;             // flagged by the chip, or in a malformed transfer
  std::optional<std::uint64_t> chip_drops;  // its FIFO was full
  std::optional<std::uint64_t> rejected;    // by the chip, as damaged or too long
  // How often frames may have been lost uncounted: the link went down, the chip was restarted, or a
  // transfer was malformed.
  std::uint64_t gaps = 0;
  std::size_t longest_frame = 0;  // that the chip was set to take
};

struct Totals {
  std::uint64_t received = 0;  // from the adapter
  std::uint64_t filtered_out = 0;
  std::uint64_t written = 0;
  std::uint64_t output_drops = 0;  // passed the filter, but the output was too slow, or failed
  AdapterLosses adapter;
};

std::vector<std::uint8_t> file_header(Format format, std::size_t snap_length);
// Empty for pcap, which has no place for statistics.
std::vector<std::uint8_t> file_trailer(Format format, Timestamp time, const Totals& totals);

constexpr std::size_t record_length(Format format, std::size_t kept) {
  return format == Format::pcap ? 16 + kept : 32 + round_up(kept, 4);
}

// `record` has record_length() bytes.
inline void write_record(MutableBytes record, Format format, Timestamp time, Bytes kept,
                         std::size_t wire_length) {
  const auto micros = static_cast<std::uint64_t>(time.count());
  std::size_t at = 0;
  if (format == Format::pcap) {
    store_le32(record, 0, micros / 1'000'000);
    store_le32(record, 4, micros % 1'000'000);
    at = 8;
  } else {
    constexpr std::uint32_t enhanced_packet = 6;
    store_le32(record, 0, enhanced_packet);
    store_le32(record, 4, record.size());
    store_le32(record, 8, 0);
    store_le32(record, 12, micros >> 32);
    store_le32(record, 16, micros);
    store_le32(record, record.size() - 8, 0);  // for the padding
    store_le32(record, record.size() - 4, record.size());
    at = 20;
  }
  store_le32(record, at, kept.size());
  store_le32(record, at + 4, wire_length);
  std::memcpy(&record[at + 8], kept.data(), kept.size());
}

}  // namespace usbeth::capture
