#include "ax88179/framing.hpp"

#include <zlib.h>

namespace usbeth::drivers::ax88179 {
namespace {

constexpr std::size_t trailer_size = 4, descriptor_size = 4, ip_alignment = 2, slot_unit = 8,
                      shortest_frame = 14, fcs_size = 4;

constexpr std::uint16_t slot_marker = 0xeeee;

constexpr std::uint32_t RX_CHECKSUM_ERRORS = 0x03;
constexpr std::uint32_t RX_L4_TYPE = 0x1c, RX_L4_UDP = 1 << 2, RX_L4_TCP = 4 << 2;
constexpr std::uint32_t RX_DISCARD = 0xe0000000;  // CRC error, MII error, drop

constexpr std::size_t length_in(std::uint32_t descriptor) { return descriptor >> 16 & 0x1fff; }

}  // namespace

Bytes FcsDetector::without_fcs(Bytes frame) {
  if (!present_ || frame.size() < shortest_frame + fcs_size) return frame;
  const Bytes body = frame.first(frame.size() - fcs_size);
  // Policy: every frame at first, then a sample.
  ++seen_;
  if (seen_ <= 1024 || seen_ % 64 == 0) {
    present_ = crc32_z(0, body.data(), body.size()) == load_le32(frame, body.size());
  }
  return present_ ? body : frame;
}

RxFaults split(Bytes transfer, FcsDetector& fcs, std::vector<RxFrame>& frames) {
  if (transfer.empty()) return {};
  if (transfer.size() < trailer_size) return {.malformed = true};
  const std::size_t trailer = transfer.size() - trailer_size;
  const std::size_t count = load_le16(transfer, trailer);
  const std::size_t start = load_le16(transfer, trailer + 2);
  const std::size_t end = start + count * descriptor_size;
  if (count == 0 || end > trailer) return {.malformed = true};

  // One wrong length would shift every later slot into payload, so the sum is checked first. No
  // chip is known to leave a gap; should one, the bytes that start each slot must vouch for it.
  std::size_t slots = 0;
  std::size_t claimed = 0;
  bool marked = true;
  for (std::size_t at = start; at < end; at += descriptor_size) {
    const std::size_t length = length_in(load_le32(transfer, at));
    if (length == 0) continue;
    marked = marked && slots < start && load_le16(transfer, slots) == slot_marker;
    slots += round_up(length, slot_unit);
    ++claimed;
  }
  if (slots > start || (slots < start && !marked))
    return {.bad_frames = claimed, .malformed = true};

  RxFaults faults;
  std::size_t slot = 0;
  for (std::size_t at = start; at < end; at += descriptor_size) {
    const std::uint32_t descriptor = load_le32(transfer, at);
    const std::size_t length = length_in(descriptor);
    if (length == 0) continue;  // later chips put a dummy after each descriptor
    if ((descriptor & RX_DISCARD) != 0 || length < ip_alignment + shortest_frame) {
      ++faults.bad_frames;
    } else {
      const std::uint32_t verdict = descriptor & (RX_L4_TYPE | RX_CHECKSUM_ERRORS);
      frames.push_back({fcs.without_fcs(transfer.subspan(slot, length).subspan(ip_alignment)),
                        verdict == RX_L4_TCP || verdict == RX_L4_UDP});
    }
    slot += round_up(length, slot_unit);
  }
  return faults;
}

}  // namespace usbeth::drivers::ax88179
