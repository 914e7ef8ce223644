#include "emu/generator.hpp"

#include <algorithm>
#include <array>

#include "emu/packet.hpp"

namespace usbeth::emu {

Generator::Generator(const Burst& burst, Counters& counters)
    : count_(burst.count), counters_(counters), frame_(burst.size) {
  // clang-format off
  constexpr std::array<std::uint8_t, number_offset> start{
      0x02, 0, 0xc6, 0x12, 0xff, 2,  0x02, 0, 0xc6, 0x12, 0xff, 1,  0x08, 0,
      0x45, 0, 0, 0,  0, 0, 0x40, 0,  64, 17, 0, 0,  198, 18, 255, 1,  198, 18, 255, 2,
      0, 9,  0, 9,  0, 0,  0, 0};
  // clang-format on
  constexpr std::size_t ip = ethernet_header_size;
  constexpr std::size_t udp = ip + 20;
  copy_bytes(start, frame_);
  store_be16(frame_, ip + 2, frame_.size() - ip);
  store_be16(frame_, udp + 4, frame_.size() - udp);
  // A number and its complement always have the same sum, so one checksum fits every frame.
  store_be32(frame_, number_offset + 4, 0xffffffff);
  const Headers headers = parse_headers(frame_);
  insert_ip_checksum(frame_, headers);
  insert_l4_checksum(frame_, headers);
}

void Generator::fill(FrameQueue& wire) {
  constexpr std::size_t few = 32;  // which leaves room for the far end's other frames
  while (wire.frames() < few && !exhausted()) {
    const std::uint64_t number = counters_.generated_frames++;
    const MutableBytes room = wire.prepare(frame_.size());
    copy_bytes(frame_, room);
    store_be32(room, number_offset, number);
    store_be32(room, number_offset + 4, ~number);
    wire.commit(frame_.size(), TimePoint{});
  }
}

void Generator::begin_turn(TimePoint now, std::size_t queued) {
  for (const TimePoint due : unseen_) {
    lateness_.push_back(now - due);
    const auto late = std::chrono::duration_cast<std::chrono::microseconds>(now - due);
    counters_.generator_late_us =
        std::max(counters_.generator_late_us, static_cast<std::uint64_t>(late.count()));
  }
  unseen_.clear();
  // A host that has cancelled transfers starts afresh.
  const std::size_t returned =
      queued < queued_ ? lateness_.size() : std::min(queued - queued_, lateness_.size());
  lateness_.erase(lateness_.begin(), lateness_.begin() + static_cast<std::ptrdiff_t>(returned));
}

std::optional<TimePoint> Generator::drop_time(TimePoint arrival) const {
  if (has_unseen()) return std::nullopt;
  return lateness_.empty() ? arrival : arrival + lateness_.front();
}

}  // namespace usbeth::emu
