#include "net/outbound.hpp"

#include <algorithm>
#include <cstring>

#include "net/checksum.hpp"

namespace usbeth::net {

std::optional<Outbound> Outbound::inspect(const VirtioHeader& header, MutableBytes frame) {
  if (frame.size() < ethernet_header || frame.size() > max_packet) return std::nullopt;
  Outbound packet;
  packet.frame_ = frame;
  packet.layout_ = find_layout(frame);
  packet.segment_size_ = static_cast<std::uint32_t>(frame.size());
  packet.segments_ = 1;

  const Layout& layout = packet.layout_;
  if ((header.flags & VirtioHeader::needs_checksum) != 0) {
    if (header.checksum_start + header.checksum_offset + 2U > frame.size()) return std::nullopt;
    packet.needs_checksum_ = true;
    packet.checksum_start_ = header.checksum_start;
    packet.checksum_field_ = header.checksum_offset;
  } else if (header.gso != VirtioHeader::Gso::none) {
    // Another interface's GRO merged and verified it, but its segments still need checksums.
    if (layout.payload == 0) return std::nullopt;
    packet.needs_checksum_ = true;
    packet.checksum_start_ = layout.transport;
    packet.checksum_field_ = static_cast<std::uint16_t>(layout.checksum_field());
    store_be16(frame, layout.transport + layout.checksum_field(),
               pseudo_header_sum(frame, layout, frame.size()));
  }
  packet.plain_ = packet.needs_checksum_ && layout.network == ethernet_header &&
                  layout.payload != 0 && packet.checksum_start_ == layout.transport &&
                  packet.checksum_field_ == layout.checksum_field() &&
                  stated_length(frame, layout) == frame.size() &&
                  ip_checksum_is_right(frame, layout) &&
                  load_be16(frame, layout.transport + layout.checksum_field()) ==
                      pseudo_header_sum(frame, layout, frame.size());

  if (header.gso != VirtioHeader::Gso::none && !packet.prepare_segments(header)) {
    return std::nullopt;
  }
  return packet;
}

bool Outbound::prepare_segments(const VirtioHeader& header) {
  using enum VirtioHeader::Gso;
  if (header.gso != udp && header.gso != (layout_.ipv6 ? tcp6 : tcp4)) return false;
  if (layout_.network == 0 || header.segment_size == 0) return false;
  const std::uint8_t protocol = header.gso == udp ? net::udp::protocol : tcp::protocol;
  if (layout_.protocol != protocol || layout_.transport != checksum_start_) {
    // Only IPv6 extension headers may stand between; the checksum's start says where they end.
    if (!layout_.ipv6 || layout_.payload != 0 || checksum_start_ <= layout_.transport) return false;
    layout_.protocol = protocol;
    layout_.transport = checksum_start_;
    find_payload(frame_, layout_);
  }
  if (layout_.payload == 0 || layout_.payload > longest_headers ||
      checksum_field_ != layout_.checksum_field())
    return false;

  headers_ = layout_.payload;
  segment_size_ = header.segment_size;
  const auto payload = static_cast<std::uint32_t>(frame_.size() - headers_);
  segments_ = std::max(1U, (payload + segment_size_ - 1) / segment_size_);
  return true;
}

MutableBytes Outbound::make_slice(std::size_t count, Bytes headers) const {
  const std::size_t skipped = std::size_t{taken_} * segment_size_;
  const MutableBytes slice = frame_.subspan(skipped, slice_length(count));
  std::memcpy(slice.data(), headers.data(), headers.size());

  if (!layout_.ipv6) {
    const std::size_t id = layout_.network + ipv4::id;
    store_be16(slice, id, load_be16(headers, id) + taken_);
  }
  set_lengths(slice, layout_, slice.size());

  const MutableBytes transport = slice.subspan(layout_.transport);
  // Adjusting the stack's sum, not making a new one, keeps it right behind a routing header.
  store_be16(transport, checksum_field_,
             replace_term(load_be16(transport, checksum_field_), frame_.size() - layout_.transport,
                          transport.size()));
  if (layout_.is_udp()) return slice;
  store_be32(transport, tcp::sequence, load_be32(transport, tcp::sequence) + skipped);
  if (taken_ != 0) transport[tcp::flags] &= static_cast<std::uint8_t>(~tcp::cwr);
  if (count != segments_left()) {
    transport[tcp::flags] &= static_cast<std::uint8_t>(~(tcp::fin | tcp::psh));
  }
  return slice;
}

void Outbound::finish_checksum(MutableBytes slice) const {
  net::finish_checksum(slice.subspan(checksum_start_), checksum_field_);
}

}  // namespace usbeth::net
