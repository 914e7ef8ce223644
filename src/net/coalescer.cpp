#include "net/coalescer.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "net/checksum.hpp"
#include "net/copy.hpp"
#include "net/vxlan.hpp"

namespace usbeth::net {
namespace {

// Full-sized segments stop at 45 anyway.
constexpr std::size_t max_run = 64;
constexpr std::size_t max_merged = 65535;
// The sender still gets an ACK for each of its largest packets, so its bursts grow no longer.
constexpr std::uint32_t most_acked_at_once = 65536;
constexpr std::size_t longest_tunnelled_ack = 256;
constexpr std::array<std::uint8_t, sizeof(VirtioHeader)> no_offload{};

// `length` is at least 16.
[[gnu::always_inline]] inline bool equal_under_mask(const std::uint8_t* a, const std::uint8_t* b,
                                                    const std::uint8_t* mask, std::size_t length) {
  using Block = std::uint64_t __attribute__((vector_size(16)));
  const auto difference = [&](std::size_t at) {
    Block x;
    Block y;
    Block bits;
    std::memcpy(&x, a + at, sizeof x);
    std::memcpy(&y, b + at, sizeof y);
    std::memcpy(&bits, mask + at, sizeof bits);
    return (x ^ y) & bits;
  };
  const std::size_t last = length - sizeof(Block);
  Block found = difference(last);
  for (std::size_t at = 0; at < last; at += sizeof(Block)) found |= difference(at);
  return (found[0] | found[1]) == 0;
}

bool checksums_valid(Bytes frame, const Layout& layout) {
  if (!ip_checksum_is_right(frame, layout)) return false;
  return fold(std::uint64_t{pseudo_header_sum(frame, layout, frame.size())} +
              sum_of(frame.subspan(layout.transport))) == 0xffff;
}

bool ends_run(Bytes frame, const Layout& layout) {
  return (frame[layout.transport + tcp::flags] & (tcp::fin | tcp::psh)) != 0;
}

// A fragment, or a frame with IPv6 extension headers.
bool may_hide_tcp(const Layout& layout) {
  constexpr std::uint8_t icmpv6 = 58;
  return layout.payload == 0 &&
         (layout.ipv6 ? layout.protocol != icmpv6 : layout.protocol == tcp::protocol);
}

// Leaves the checksum open, which spares the stack from verifying it.
VirtioHeader with_open_checksum(const Layout& layout) {
  return {.flags = VirtioHeader::needs_checksum,
          .header_length = layout.payload,
          .checksum_start = layout.transport,
          .checksum_offset = static_cast<std::uint16_t>(layout.checksum_field())};
}

}  // namespace

Coalescer::Coalescer()
    : copies_(std::make_unique_for_overwrite<std::uint8_t[]>(capacity * longest_copy)) {
  frames_.reserve(capacity);
  runs_.reserve(capacity);
  pieces_.reserve(max_pieces);
  deliveries_.reserve(capacity);
}

bool Coalescer::can_merge(Bytes frame, const Layout& layout) const {
  if (layout.payload == frame.size() || stated_length(frame, layout) != frame.size()) return false;
  if (!layout.ipv6 && layout.transport != layout.network + ipv4::size) return false;
  if (has_congestion_mark(frame, layout)) return false;
  const std::uint8_t flags = frame[layout.transport + tcp::flags];
  return merging_ && (flags & (tcp::syn | tcp::rst | tcp::urg | tcp::cwr)) == 0;
}

void Coalescer::prepare_mask(const Layout& layout) {
  masked_ = layout;
  mask_.fill(0);
  std::ranges::fill(std::span(mask_).first(layout.payload), 0xff);
  const std::size_t ip = layout.network;
  const std::size_t l4 = layout.transport;
  store_be16(mask_, ip + (layout.ipv6 ? ipv6::length : ipv4::length), 0);
  if (!layout.ipv6) {
    store_be16(mask_, ip + ipv4::id, 0);
    store_be16(mask_, ip + ipv4::checksum, 0);
  }
  store_be16(mask_, l4 + tcp::checksum, 0);
  store_be32(mask_, l4 + tcp::sequence, 0);
  mask_[l4 + tcp::flags] = static_cast<std::uint8_t>(~(tcp::fin | tcp::psh));
}

// Equal headers prove that the frame has the run's layout, and passes what its first frame passed.
inline bool Coalescer::continues(const Run& run, Bytes frame) {
  const Bytes first = frames_[run.first].bytes;
  const Layout layout = run.layout;
  if (frame.size() > first.size() || frame.size() <= layout.payload) return false;
  if (run.length + frame.size() - layout.payload > max_merged) return false;
  if (layout != masked_) prepare_mask(layout);
  if (!equal_under_mask(first.data(), frame.data(), mask_.data(), layout.payload) ||
      stated_length(frame, layout) != frame.size()) {
    return false;
  }
  const std::size_t sequence = layout.transport + tcp::sequence;
  return load_be32(frame, sequence) - load_be32(first, sequence) == run.length - layout.payload;
}

inline bool Coalescer::try_merge(Run& run, Bytes frame, bool verified) {
  if (!continues(run, frame)) return false;
  const Layout& layout = run.layout;
  Frame& first = frames_[run.first];
  if (!layout.ipv6) {
    // IDs count up, or stay the same on datagrams that cannot be fragmented (RFC 6864).
    const Bytes ip = frame.subspan(layout.network);
    const auto rise = static_cast<std::uint16_t>(load_be16(ip, ipv4::id) -
                                                 load_be16(first.bytes, layout.network + ipv4::id));
    if (run.frames == 1) {
      run.id_step = rise == 0 && (load_be16(ip, ipv4::fragment) & ipv4::dont_fragment) != 0 ? 0 : 1;
    }
    if (rise != run.id_step * run.frames) return false;
  }
  // Verify checksums only when there is something to merge.
  if (!first.verified && !checksums_valid(first.bytes, layout)) return run.open = false;
  first.verified = true;
  if (!verified && !checksums_valid(frame, layout)) return false;

  run.last = frames_[run.last].next = static_cast<std::uint16_t>(frames_.size() - 1);
  run.length += static_cast<std::uint32_t>(frame.size() - layout.payload);
  ++run.frames;
  run.open = run.frames < max_run && frame.size() == first.bytes.size() && !ends_run(frame, layout);
  return true;
}

inline bool Coalescer::try_replace(Run& run, Bytes frame, bool verified) {
  Layout layout = run.layout;
  Bytes earlier = frames_[run.first].bytes;
  if (run.tunnel != 0) {
    if (!in_same_tunnel(frame, earlier, layout)) return false;
    const bool unsummed = load_be16(frame, layout.transport + udp::checksum) == 0;
    if (unsummed ? !ip_checksum_is_right(frame, layout)
                 : !verified && !checksums_valid(frame, layout))
      return false;
    frame = frame.subspan(run.tunnel);
    earlier = earlier.subspan(run.tunnel);
    layout = find_layout(earlier);
    verified = false;
  }
  if (!supersedes(frame, earlier, layout)) return false;
  const std::uint32_t more = ack_number(frame, layout) - ack_number(earlier, layout);
  if (more + run.newly_acked > most_acked_at_once) return false;
  // Without its padding.
  if (!verified && !checksums_valid(frame.first(layout.payload), layout)) return false;
  acks_.advance(run.flow, frame, layout);
  run.newly_acked += more;
  run.first = run.last = static_cast<std::uint16_t>(frames_.size() - 1);
  ++thinned_;
  return true;
}

inline bool Coalescer::try_join(Run& run, Bytes frame, bool verified) {
  if (run.open) return try_merge(run, frame, verified);
  return run.newly_acked != 0 && try_replace(run, frame, verified);
}

// For a frame that holds TCP, plain or in a tunnel. If it cannot join its flow's latest run, `run`
// is prepared as the next.
inline bool Coalescer::join_flow(Run& run, Bytes frame, bool verified) {
  const Bytes segment = frame.subspan(run.tunnel);
  const Layout layout = run.tunnel != 0 ? find_layout(segment) : run.layout;
  if (!layout.has_tcp_header()) {
    if (may_hide_tcp(layout)) latest_.fill(0);
    return false;
  }
  run.flow = flow_hash(segment, layout, 0);
  std::uint16_t& latest = latest_[run.flow % latest_.size()];
  if (latest != 0 && &runs_[latest - 1U] != current_) {
    current_ = &runs_[latest - 1U];
    if (try_join(*current_, frame, verified)) return true;
  }
  // Even a frame that cannot merge takes the slot, so that no later one overtakes it.
  latest = static_cast<std::uint16_t>(runs_.size() + 1);
  run.open = run.tunnel == 0 && can_merge(frame, layout) && !ends_run(frame, layout);
  const std::uint32_t newly_acked = acks_.advance(run.flow, segment, layout);
  if (thinning_ && newly_acked != 0 && is_plain_ack(segment, layout)) run.newly_acked = newly_acked;
  return false;
}

void Coalescer::add(Bytes frame, bool verified) {
  const auto index = static_cast<std::uint16_t>(frames_.size());
  frames_.push_back({.bytes = frame, .verified = verified});
  if (current_ != nullptr && try_join(*current_, frame, verified)) return;

  const Layout layout = find_layout(frame);
  Run run{.layout = layout,
          .first = index,
          .last = index,
          .length = static_cast<std::uint32_t>(frame.size())};
  if (layout.payload == 0) {
    // A fragment, or a frame with extension headers, could be of any flow.
    if (layout.network != 0) latest_.fill(0);
  } else {
    if (thinning_) run.tunnel = vxlan_headers(frame, layout);
    if (run.tunnel != 0 && frame.size() > longest_tunnelled_ack) {
      if (std::exchange(tunnelled_acks_, false)) latest_.fill(0);  // cheaper than finding its flow
    } else if (run.tunnel != 0 || !layout.is_udp()) {
      tunnelled_acks_ |= run.tunnel != 0;
      if (join_flow(run, frame, verified)) return;
    }
  }
  current_ = &runs_.emplace_back(run);
}

// A shortcut for try_merge(), for the middle of a TCP burst: full-sized segments that the chip has
// verified. Returns how many it took.
inline std::size_t Coalescer::extend(Run& run, std::span<const RxFrame> frames) {
  constexpr std::size_t compared = 96;  // a fixed length, so that it all stays in registers
  const Layout layout = run.layout;
  const Bytes first = frames_[run.first].bytes;
  if (layout.payload > compared || first.size() < compared) return 0;
  // try_merge() has just prepared the mask. Here the length and the flags must be equal too.
  std::array<std::uint8_t, compared> headers;
  std::array<std::uint8_t, compared> mask;
  std::memcpy(headers.data(), first.data(), compared);
  std::memcpy(mask.data(), mask_.data(), compared);
  store_be16(mask, layout.network + (layout.ipv6 ? ipv6::length : ipv4::length), 0xffff);
  mask[layout.transport + tcp::flags] = 0xff;

  const std::size_t segment = first.size() - layout.payload;
  const std::size_t most =
      std::min({frames.size(), max_run - 1 - run.frames, (max_merged - run.length) / segment});
  // IPv6 has no ID. Its length is in that place, and stays the same.
  const std::size_t id = layout.network + ipv4::id;
  const std::size_t sequence = layout.transport + tcp::sequence;
  const Bytes last = frames_[run.last].bytes;
  std::uint16_t next_id = load_be16(last, id);
  std::uint32_t next_sequence = load_be32(last, sequence);
  const std::uint16_t id_step = run.id_step;
  std::size_t taken = 0;
  for (; taken < most; ++taken) {
    const Bytes frame = frames[taken].bytes;
    next_id += id_step;
    next_sequence += static_cast<std::uint32_t>(segment);
    if (!frames[taken].verified || frame.size() != first.size() ||
        !equal_under_mask(headers.data(), frame.data(), mask.data(), compared) ||
        load_be16(frame, id) != next_id || load_be32(frame, sequence) != next_sequence) {
      break;
    }
  }
  for (const RxFrame& frame : frames.first(taken)) {
    run.last = frames_[run.last].next = static_cast<std::uint16_t>(frames_.size());
    frames_.push_back({.bytes = frame.bytes});
  }
  run.frames += static_cast<std::uint16_t>(taken);
  run.length += static_cast<std::uint32_t>(taken * segment);
  return taken;
}

[[gnu::flatten]] void Coalescer::add(std::span<const RxFrame> frames, bool trusted) {
  while (!frames.empty()) {
    add(frames.front().bytes, frames.front().verified && trusted);
    frames = frames.subspan(1);
    if (trusted && current_->open && current_->frames > 1) {
      frames = frames.subspan(extend(*current_, frames));
    }
  }
}

inline MutableBytes Coalescer::start_packet(const VirtioHeader& virtio, Bytes start) {
  const MutableBytes packet(&copies_[copied_], sizeof virtio + start.size());
  copied_ += round_up(packet.size(), 16);
  std::memcpy(packet.data(), &virtio, sizeof virtio);
  copy_wide(&packet[sizeof virtio], start);
  return packet;
}

Bytes Coalescer::write_head(const Run& run) {
  using enum VirtioHeader::Gso;
  const Layout& layout = run.layout;
  const Bytes first = frames_[run.first].bytes;
  VirtioHeader virtio = with_open_checksum(layout);
  virtio.gso = layout.ipv6 ? tcp6 : tcp4;
  virtio.segment_size = static_cast<std::uint16_t>(first.size() - layout.payload);
  const MutableBytes head = start_packet(virtio, first.first(layout.payload));
  const MutableBytes headers = head.last(layout.payload);
  set_lengths(headers, layout, run.length);
  // A forwarded packet is segmented again, and its checksums are built on this sum.
  store_be16(headers, layout.transport + tcp::checksum,
             pseudo_header_sum(headers, layout, run.length));
  headers[layout.transport + tcp::flags] = frames_[run.last].bytes[layout.transport + tcp::flags];
  return head;
}

// Short ones gain little, and a DHCP client may check the field itself.
inline bool Coalescer::can_vouch_for(const Run& run) const {
  constexpr std::size_t least_length = 1024;
  const Frame& frame = frames_[run.first];
  const Layout& layout = run.layout;
  return vouching_ && frame.verified && frame.bytes.size() >= least_length && layout.is_udp() &&
         layout.payload != 0 && stated_length(frame.bytes, layout) == frame.bytes.size() &&
         load_be16(frame.bytes, layout.transport + udp::length) ==
             frame.bytes.size() - layout.transport &&
         load_be16(frame.bytes, layout.transport + udp::checksum) != 0;
}

// A write from one buffer saves the kernel more than the copy costs.
inline Bytes Coalescer::copy_lone_frame(const Run& run) {
  const Bytes frame = frames_[run.first].bytes;
  if (!can_vouch_for(run)) return start_packet({}, frame);
  // A TAP ignores "data valid".
  const MutableBytes packet = start_packet(with_open_checksum(run.layout), frame);
  store_be16(packet, sizeof(VirtioHeader) + run.layout.transport + udp::checksum,
             pseudo_header_sum(frame, run.layout, frame.size()));
  return packet;
}

inline void Coalescer::deliver(const Run& run) {
  const std::size_t first_piece = pieces_.size();
  const bool merged = run.frames > 1;
  if (!merged && sizeof(VirtioHeader) + run.length <= longest_copy) {
    pieces_.push_back(copy_lone_frame(run));
  } else {
    pieces_.push_back(merged ? write_head(run) : Bytes(no_offload));
    const std::size_t skipped = merged ? run.layout.payload : 0;
    for (std::size_t left = run.frames, at = run.first; left != 0; --left, at = frames_[at].next) {
      pieces_.push_back(frames_[at].bytes.subspan(skipped));
    }
  }
  deliveries_.push_back({std::span(pieces_).subspan(first_piece), run.frames, run.length});
}

[[gnu::flatten]] std::span<const Delivery> Coalescer::finish() {
  copied_ = 0;
  pieces_.clear();
  deliveries_.clear();
  // As under GRO, a ping or a call's datagram does not wait for the stack's work on TCP.
  const bool tcp_last = merging_ && std::ranges::none_of(runs_, [](const Run& run) {
                          return may_hide_tcp(run.layout);
                        });
  for (const bool late : {false, true}) {
    for (const Run& run : runs_) {
      if ((tcp_last && run.layout.has_tcp_header()) == late) deliver(run);
    }
  }
  frames_.clear();
  runs_.clear();
  current_ = nullptr;
  latest_.fill(0);
  return deliveries_;
}

}  // namespace usbeth::net
