// The send queue as a chip's packer sees it. The packer decides where each record goes, and what
// the chip does for it. This class cuts the packets, and finishes what is left to software.
#pragma once

#include <algorithm>
#include <cstddef>

#include "net/copy.hpp"
#include "net/send_queue.hpp"
#include "usbeth/chip.hpp"

namespace usbeth::net {

enum class TxOffload { none, checksum, segment };

// What a record's header must tell the chip. With no offload, the chip must send the frame as it
// is.
struct TxRecord {
  TxOffload offload = TxOffload::none;
  bool ipv6 = false;
  bool udp = false;
  std::size_t transport_offset = 0;
  std::size_t segment_size = 0;
};

// For one transfer.
struct TxLimits {
  std::size_t bytes = 0;  // leaves room for the longest frame and a header
  std::size_t frames = 0;
  std::size_t longest_frame = 0;
  bool chip_checksums = true;
  bool chip_segmentation = true;
};

class TxSource {
 public:
  TxSource(SendQueue& queue, const TxLimits& limits, Codel::TimePoint now)
      : queue_(queue), limits_(limits), now_(now) {}

  const TxLimits& limits() const { return limits_; }
  std::size_t frames_waiting() const { return queue_.frames(); }

  // The packet to take from, if its next frame fits in `room` bytes and may follow `load`.
  const Outbound* next(const TxLoad& load, std::size_t room) {
    while (load.frames < limits_.frames) {
      const Outbound* packet = queue_.front(now_);
      if (packet == nullptr) break;
      const std::size_t length = packet->slice_length(1);
      if (length <= limits_.longest_frame) return length <= room ? packet : nullptr;
      queue_.drop_too_long();
    }
    return nullptr;
  }

  // How many of its segments a chip that segments TCP could take as one super-frame; at least 1.
  std::size_t segments_within(const Outbound& packet, const TxLoad& load, std::size_t room) const {
    if (packet.segments_left() == 1 || !limits_.chip_checksums || !limits_.chip_segmentation ||
        !packet.is_plain() || packet.layout().is_udp()) {
      return 1;
    }
    return std::clamp<std::size_t>(packet.segments_within(std::min(room, queue_.quantum())), 1,
                                   limits_.frames - load.frames);
  }

  // Where a record goes. Its header has at most PacketPool::headroom bytes.
  struct Place {
    MutableBytes buffer;
    std::size_t start = 0;
    std::size_t header_size = 0;
  };

  // Copies a record of so many of its segments to `place`. `write_header(record, kind)` gets the
  // room for the header followed by the frame, whose headers it may change.
  template <typename WriteHeader>
  TxLoad take(const Outbound& packet, std::size_t segments, bool chip_can_checksum,
              const Place& place, WriteHeader write_header) {
    const Layout& layout = packet.layout();
    TxRecord kind{.ipv6 = layout.ipv6,
                  .udp = layout.is_udp(),
                  .transport_offset = layout.transport,
                  .segment_size = packet.segment_size()};
    if (segments > 1) {
      kind.offload = TxOffload::segment;
    } else if (chip_can_checksum && limits_.chip_checksums && packet.is_plain()) {
      kind.offload = TxOffload::checksum;
    }
    const MutableBytes target =
        place.buffer.subspan(place.start, place.header_size + packet.slice_length(segments));
    // The record is made in the queue, as the transfer's memory may be uncached.
    packet.cut(segments, [&](MutableBytes slice) {
      if (kind.offload == TxOffload::none && packet.needs_checksum()) packet.finish_checksum(slice);
      const MutableBytes record(slice.data() - place.header_size, target.size());
      write_header(record, kind);
      copy_wide(target.data(), record);
    });
    const TxLoad load{.length = place.start + target.size(),
                      .records = 1,
                      .frames = segments,
                      .bytes = packet.wire_bytes(segments)};
    queue_.consume(segments);
    return load;
  }

 private:
  SendQueue& queue_;
  const TxLimits& limits_;
  Codel::TimePoint now_;
};

// The room for a frame at `place`, in a transfer of at most `limit` bytes.
inline std::size_t room_at(const TxSource::Place& place, std::size_t limit) {
  limit = std::min(limit, place.buffer.size());
  return limit - std::min(limit, place.start + place.header_size);
}

}  // namespace usbeth::net
