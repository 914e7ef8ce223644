// A packet from the stack on its way out. It may be a super-frame of up to 64 KiB, and is then cut
// into slices of one or more segments: one for a plain frame, several for a chip that segments.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "net/headers.hpp"
#include "net/virtio_header.hpp"

namespace usbeth::net {

class Outbound {
 public:
  Outbound() = default;
  // Empty if the header and the frame contradict each other.
  static std::optional<Outbound> inspect(const VirtioHeader& header, MutableBytes frame);

  MutableBytes frame() const { return frame_; }
  const Layout& layout() const { return layout_; }
  bool needs_checksum() const { return needs_checksum_; }
  // Whether a chip may finish it: untagged TCP or UDP straight after the IP header. Chips compute
  // both checksums afresh, which would hide damage, so the sums that it has must be right too.
  bool is_plain() const { return plain_; }

  std::size_t segment_size() const { return segment_size_; }
  std::size_t segments_left() const { return segments_ - taken_; }
  // The length of a slice of the next `count` segments.
  std::size_t slice_length(std::size_t count) const {
    return std::min(headers_ + count * segment_size_,
                    frame_.size() - std::size_t{taken_} * segment_size_);
  }
  // The same segments as separate frames.
  std::size_t wire_bytes(std::size_t count) const {
    return slice_length(count) + (count - 1) * headers_;
  }
  // How many of the next segments make a slice of at most `room` bytes.
  std::size_t segments_within(std::size_t room) const {
    if (slice_length(segments_left()) <= room) return segments_left();
    return room > headers_ ? (room - headers_) / segment_size_ : 0;
  }

  // Calls `use` with a slice of the next `count` segments. To spare a copy, the slice's headers
  // overwrite payload that was sent already, so each segment can be cut only once. `use` may change
  // the headers and the bytes before them. If needs_checksum(), the checksum field holds the
  // pseudo-header sum, as Linux leaves it.
  template <typename Use>
  void cut(std::size_t count, Use use) const {
    std::array<std::uint8_t, longest_headers> original;
    std::memcpy(original.data(), frame_.data(), headers_);
    use(count == segments_ ? frame_ : make_slice(count, Bytes(original).first(headers_)));
    std::memcpy(frame_.data(), original.data(), headers_);
  }
  void finish_checksum(MutableBytes slice) const;
  // Its bytes have been copied there.
  void moved_to(std::uint8_t* frame) { frame_ = {frame, frame_.size()}; }
  void advance(std::size_t count) { taken_ += static_cast<std::uint32_t>(count); }

 private:
  static constexpr std::size_t longest_headers = 2560;  // a full IPv6 routing header fits

  bool prepare_segments(const VirtioHeader& header);
  MutableBytes make_slice(std::size_t count, Bytes headers) const;

  MutableBytes frame_;
  Layout layout_;
  std::uint16_t checksum_start_ = 0;
  std::uint16_t checksum_field_ = 0;
  // A frame that needs no cutting counts as one segment without headers.
  std::uint16_t headers_ = 0;
  bool needs_checksum_ = false;
  bool plain_ = false;
  std::uint32_t segment_size_ = 0;
  std::uint32_t segments_ = 0;
  std::uint32_t taken_ = 0;
};

}  // namespace usbeth::net
