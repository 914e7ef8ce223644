#include "datapath/tx_packer.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "datapath/copy.hpp"

namespace usbeth::datapath {

TxPacker::TxPacker(const Chip& chip, const Options& options, net::SendQueue& queue,
                   std::uint64_t& too_long)
    : chip_(chip), queue_(queue), too_long_(too_long) {
  set_offloads(options);
  if (rules_.header_size > net::PacketPool::headroom)
    throw std::logic_error("the chip's header is too long");
}

void TxPacker::set_offloads(const Options& options) {
  rules_ = chip_.traits().tx;
  if (!options.chip_checksums) rules_.max_checksum_offset = 0;
  if (!options.chip_checksums || !options.chip_segmentation) rules_.max_segment_offset = 0;
  frame_limit_ = options.tx_frames;
  records_.reserve(frame_limit_);
}

void TxPacker::set_mtu(unsigned mtu) {
  longest_frame_ = std::max(mtu, 1500U) + net::ethernet_header + 2 * net::vlan_tag;
}

void TxPacker::set_transfer_size(std::size_t size) {
  transfer_limit_ = std::max(size, rules_.header_size + longest_frame_);
}

bool TxPacker::can_fill_a_transfer() const {
  return queue_.frames() >= (rules_.one_record ? 1 : frame_limit_) ||
         queue_.bytes() + queue_.frames() * rules_.header_size >= transfer_limit_;
}

TxLoad TxPacker::pack(MutableBytes buffer, TimePoint now) {
  buffer_ = buffer;
  load_ = {};
  for (Record& record : records_) {
    const MutableBytes place = buffer.subspan(next_start(), record.place.size());
    std::memmove(place.data(), record.place.data(), place.size());
    record.place = place;
    count(record);
  }
  while (room() != 0) {
    const net::Outbound* packet = queue_.front(now);
    if (packet == nullptr || !add_slices(*packet)) break;
  }
  end_off_a_packet_boundary();
  if (rules_.pads_last_record) load_.length = next_start();
  records_.erase(records_.begin(), records_.begin() + static_cast<std::ptrdiff_t>(load_.records));
  return load_;
}

std::size_t TxPacker::discard() {
  std::size_t frames = 0;
  for (const Record& record : records_) frames += record.frames;
  records_.clear();
  return frames;
}

// For the next record's frame. One byte stays free where a lone record may need padding.
std::size_t TxPacker::room() const {
  if (load_.frames >= frame_limit_ || (!records_.empty() && records_.back().ends_transfer))
    return 0;
  std::size_t limit =
      std::min(transfer_limit_, buffer_.size() - (rules_.avoided_multiple != 0 ? 1 : 0));
  if (rules_.long_transfer != 0 && load_.records >= rules_.records_in_long_transfer)
    limit = std::min(limit, rules_.long_transfer);
  const std::size_t used = next_start() + rules_.header_size;
  return used < limit ? limit - used : 0;
}

// How many segments to hand over as one super-frame; 1 for a plain frame.
std::size_t TxPacker::segments_for_chip(const net::Outbound& packet) const {
  const net::Layout& layout = packet.layout();
  if (packet.segments_left() == 1 || !packet.is_plain() || layout.is_udp() ||
      !(layout.ipv6 ? rules_.segments_ipv6 : rules_.segments_ipv4) ||
      layout.transport > rules_.max_segment_offset ||
      packet.segment_size() > rules_.max_segment_size) {
    return 1;
  }
  const std::size_t fitting = std::min(packet.segments_within(room()), frame_limit_ - load_.frames);
  const std::size_t count =
      std::min({fitting, packet.segments_within(rules_.max_super_frame), rules_.max_segments});
  if (rules_.last_super_frame_start == 0) return count;
  // It would end the transfer, so it waits until it can fill it or take all that is left.
  const bool fills = count == fitting && count < packet.segments_left();
  const bool allowed = next_start() <= rules_.last_super_frame_start;
  return allowed && (fills || count == queue_.frames()) ? count : 1;
}

// Returns whether the whole packet went.
bool TxPacker::add_slices(const net::Outbound& packet) {
  if (packet.slice_length(1) > longest_frame_) {
    too_long_ += packet.segments_left();
    queue_.consume(packet.segments_left());
    return true;
  }
  while (packet.slice_length(1) <= room()) {
    const std::size_t segments = segments_for_chip(packet);
    add(packet, segments);
    if (!queue_.consume(segments)) return true;
  }
  return false;
}

void TxPacker::add(const net::Outbound& packet, std::size_t segments) {
  const MutableBytes place =
      buffer_.subspan(next_start(), rules_.header_size + packet.slice_length(segments));
  const net::Layout& layout = packet.layout();
  TxRecord kind{.ipv6 = layout.ipv6,
                .udp = layout.is_udp(),
                .transport_offset = layout.transport,
                .segment_size = packet.segment_size()};
  if (segments > 1) {
    kind.offload = TxOffload::segment;
  } else if (packet.is_plain() && layout.transport <= rules_.max_checksum_offset) {
    kind.offload = TxOffload::checksum;
  }
  // The record is made in the queue, as the transfer's memory may be uncached.
  packet.cut(segments, [&](MutableBytes slice) {
    if (kind.offload == TxOffload::none && packet.needs_checksum()) packet.finish_checksum(slice);
    const MutableBytes record(slice.data() - rules_.header_size, place.size());
    chip_.write_header(record, kind);
    copy_wide(place.data(), record);
  });
  records_.push_back(
      {.place = place,
       .frames = segments,
       .bytes = packet.wire_bytes(segments),
       .ends_transfer = rules_.one_record || (segments > 1 && rules_.last_super_frame_start != 0)});
  count(records_.back());
}

void TxPacker::count(const Record& record) {
  load_.length =
      static_cast<std::size_t>(record.place.data() - buffer_.data()) + record.place.size();
  ++load_.records;
  load_.frames += record.frames;
  load_.bytes += record.bytes;
}

void TxPacker::end_off_a_packet_boundary() {
  const auto on_boundary = [this] {
    return rules_.avoided_multiple != 0 && load_.length % rules_.avoided_multiple == 0;
  };
  if (load_.records == 0 || !on_boundary()) return;
  // The longest run of records that ends elsewhere; failing that, the first record alone.
  const auto all = std::span(records_);
  load_ = {};
  count(all.front());
  TxLoad best = load_;
  for (const Record& record : all.subspan(1)) {
    count(record);
    if (!on_boundary()) best = load_;
  }
  load_ = best;
  if (!on_boundary()) return;
  // The padding would land on the next record, so move the waiting ones up by a byte.
  if (all.size() > 1) {
    std::memmove(
        all[1].place.data() + 1, all[1].place.data(),
        static_cast<std::size_t>(std::to_address(all.back().place.end()) - all[1].place.data()));
    for (Record& record : all.subspan(1))
      record.place = {record.place.data() + 1, record.place.size()};
  }
  load_.length = chip_.pad_lone_record(buffer_, load_.length);
}

}  // namespace usbeth::datapath
