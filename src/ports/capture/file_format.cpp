#include "capture/file_format.hpp"

namespace usbeth::capture {
namespace {

using Words = std::vector<std::uint64_t>;  // of which the low 32 bits are written

constexpr std::uint32_t link_ethernet = 1;

std::vector<std::uint8_t> to_bytes(const Words& words) {
  std::vector<std::uint8_t> bytes(4 * words.size());
  for (std::size_t i = 0; i < words.size(); ++i) store_le32(bytes, 4 * i, words[i]);
  return bytes;
}

void add_block(Words& words, std::uint32_t type, const Words& body) {
  const std::size_t length = 4 * (body.size() + 3);
  words.insert(words.end(), {type, length});
  words.insert(words.end(), body.begin(), body.end());
  words.push_back(length);
}

}  // namespace

std::vector<std::uint8_t> file_header(Format format, std::size_t snap_length) {
  constexpr std::uint32_t pcap_magic = 0xa1b2c3d4, version_2_4 = 0x00040002;
  if (format == Format::pcap) {
    return to_bytes({pcap_magic, version_2_4, 0, 0, snap_length, link_ethernet});
  }
  constexpr std::uint32_t section = 0x0a0d0d0a, interface = 1;
  constexpr std::uint32_t byte_order = 0x1a2b3c4d, version_1_0 = 1, unknown_length = 0xffffffff;
  Words words;
  add_block(words, section, {byte_order, version_1_0, unknown_length, unknown_length});
  add_block(words, interface, {link_ethernet, snap_length});
  return to_bytes(words);
}

std::vector<std::uint8_t> file_trailer(Format format, Timestamp time, const Totals& totals) {
  if (format == Format::pcap) return {};
  constexpr std::uint32_t statistics = 5;
  enum Option : std::uint8_t {
    received = 4,
    dropped = 5,
    accepted = 6,
    os_dropped = 7,
    delivered = 8
  };
  const auto micros = static_cast<std::uint64_t>(time.count());
  Words body{0, micros >> 32, micros};
  const auto add = [&](Option option, std::uint64_t count) {
    body.insert(body.end(), {8U << 16 | option, count, count >> 32});
  };
  add(received, totals.received);
  // Left out rather than given as 0 where the chip does not count.
  if (const AdapterLosses& lost = totals.adapter; lost.chip_drops) {
    add(dropped, *lost.chip_drops + lost.rejected.value_or(0) + lost.bad_frames);
  }
  add(accepted, totals.received - totals.filtered_out);
  add(os_dropped, totals.output_drops);
  add(delivered, totals.written);
  body.push_back(0);
  Words words;
  add_block(words, statistics, body);
  return to_bytes(words);
}

}  // namespace usbeth::capture
