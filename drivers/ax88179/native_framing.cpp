#include "ax88179/native.hpp"

#include "ax88179/framing.hpp"

namespace usbeth::drivers::ax88179::native {
namespace {

// Of a header, a descriptor and the trailer, and the unit of records and slots.
constexpr std::size_t word = 8;
constexpr std::size_t least_length = 14;

constexpr std::uint32_t VERDICT = 0x1f, GOOD_UDP = 1 << 2, GOOD_TCP = 4 << 2;
constexpr std::uint32_t FRAME_GOOD = 1 << 11, FRAME_DROP = 1U << 31;

constexpr std::size_t frame_length(std::uint32_t descriptor) { return descriptor >> 16 & 0x7fff; }

// No offloads, as the checksum engine is off. ASIX's driver avoids no length of transfer.
class NativePacker final : public Packer {
 public:
  TxLoad pack(net::TxSource& source, MutableBytes buffer) override {
    const auto header = [](MutableBytes record, const net::TxRecord&) { write_header(record); };
    for (TxLoad load;; load.length = round_up(load.length, word)) {
      const net::TxSource::Place place{buffer, load.length, word};
      const net::Outbound* packet = source.next(load, net::room_at(place, source.limits().bytes));
      if (packet == nullptr) return load;
      load.append(source.take(*packet, 1, false, place, header));
    }
  }
};

}  // namespace

std::unique_ptr<Packer> make_packer() { return std::make_unique<NativePacker>(); }

void write_header(MutableBytes record) {
  const std::size_t length = record.size() - word;
  const std::size_t check = (length + (length >> 8) + (length >> 16 & 0x1f)) & 0x7f;
  store_le32(record, 0, check << 21 | length);
  store_le32(record, 4, 0);
}

RxFaults split(Bytes transfer, FcsDetector& fcs, std::vector<RxFrame>& frames) {
  if (transfer.empty()) return {};
  if (transfer.size() < word) return {.malformed = true};
  const std::size_t trailer = transfer.size() - word;
  const std::size_t count = load_le32(transfer, trailer) & 0x1fff;
  const std::size_t start = load_le32(transfer, trailer) >> 13;
  const std::size_t end = start + count * word;
  if (count == 0 || end > trailer) return {.malformed = true};

  // One wrong length would shift every later slot into payload, so the sum is checked first.
  std::size_t slots = 0;
  for (std::size_t at = start; at < end; at += word) {
    slots += round_up(frame_length(load_le32(transfer, at)), word);
  }
  if (slots != start) return {.bad_frames = count, .malformed = true};

  RxFaults faults;
  std::size_t slot = 0;
  for (std::size_t at = start; at < end; at += word) {
    const std::uint32_t descriptor = load_le32(transfer, at);
    const std::size_t length = frame_length(descriptor);
    if (length == 0) continue;
    if ((descriptor & (FRAME_GOOD | FRAME_DROP)) != FRAME_GOOD || length < least_length) {
      ++faults.bad_frames;
    } else {
      const std::uint32_t verdict = descriptor & VERDICT;
      frames.push_back({fcs.without_fcs(transfer.subspan(slot, length)),
                        verdict == GOOD_TCP || verdict == GOOD_UDP});
    }
    slot += round_up(length, word);
  }
  return faults;
}

}  // namespace usbeth::drivers::ax88179::native
