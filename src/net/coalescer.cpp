#include "net/coalescer.hpp"

#include <algorithm>
#include <cstring>

#include "net/checksum.hpp"

namespace usbeth::net {
namespace {

// Linux takes no more UDP segments in one packet. Full-sized TCP segments stop at 45 anyway.
constexpr std::size_t max_run = 64;
constexpr std::size_t max_merged = 65535;
// The sender still gets an ACK for each of its largest packets, so its bursts grow no longer.
constexpr std::uint32_t most_acked_at_once = 65536;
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
  return !layout.is_udp() && (frame[layout.transport + tcp::flags] & (tcp::fin | tcp::psh)) != 0;
}

// A fragment, or a frame with IPv6 extension headers.
bool may_hide_tcp(const Layout& layout) {
  constexpr std::uint8_t icmpv6 = 58;
  return layout.payload == 0 &&
         (layout.ipv6 ? layout.protocol != icmpv6 : layout.protocol == tcp::protocol);
}

}  // namespace

Coalescer::Coalescer() : heads_(capacity) {
  frames_.reserve(capacity);
  runs_.reserve(capacity);
  pieces_.reserve(max_pieces);
  deliveries_.reserve(capacity);
}

void Coalescer::set_merging(bool tcp, bool udp) {
  tcp_ = tcp;
  udp_ = udp;
}

bool Coalescer::can_merge(Bytes frame, const Layout& layout) const {
  if (layout.payload == frame.size() || stated_length(frame, layout) != frame.size()) return false;
  if (!layout.ipv6 && layout.transport != layout.network + ipv4::size) return false;
  if (has_congestion_mark(frame, layout)) return false;
  const Bytes transport = frame.subspan(layout.transport);
  if (layout.is_udp()) {
    return udp_ && load_be16(transport, udp::length) == transport.size() &&
           load_be16(transport, udp::checksum) != 0;
  }
  return tcp_ && (transport[tcp::flags] & (tcp::syn | tcp::rst | tcp::urg | tcp::cwr)) == 0;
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
  store_be16(mask_, l4 + layout.checksum_field(), 0);
  if (layout.is_udp()) return;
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
  if (layout.is_udp()) {
    return frame.size() == first.size() && load_be16(frame, layout.transport + udp::checksum) != 0;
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
  const Layout& layout = run.layout;
  const Bytes earlier = frames_[run.first].bytes;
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
  } else if (udp_ || !layout.is_udp()) {
    run.flow = flow_hash(frame, layout, 0);
    std::uint16_t& latest = latest_[run.flow % latest_.size()];
    if (latest != 0 && &runs_[latest - 1U] != current_) {
      current_ = &runs_[latest - 1U];
      if (try_join(*current_, frame, verified)) return;
    }
    // Even a frame that cannot merge takes the slot, so that no later one overtakes it.
    latest = static_cast<std::uint16_t>(runs_.size() + 1);
    run.open = can_merge(frame, layout) && !ends_run(frame, layout);
    const std::uint32_t newly_acked = layout.is_udp() ? 0 : acks_.advance(run.flow, frame, layout);
    if (thinning_ && newly_acked != 0 && is_plain_ack(frame, layout)) run.newly_acked = newly_acked;
  }
  current_ = &runs_.emplace_back(run);
}

// A shortcut for try_merge(), for the middle of a TCP burst: full-sized segments that the chip has
// verified. Returns how many it took.
inline std::size_t Coalescer::extend(Run& run, std::span<const RxFrame> frames) {
  constexpr std::size_t compared = 96;  // a fixed length, so that it all stays in registers
  const Layout layout = run.layout;
  const Bytes first = frames_[run.first].bytes;
  if (layout.is_udp() || layout.payload > compared || first.size() < compared) return 0;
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

Bytes Coalescer::write_head(const Run& run, Head& head) const {
  using enum VirtioHeader::Gso;
  const Layout& layout = run.layout;
  const Bytes first = frames_[run.first].bytes;
  const MutableBytes whole = MutableBytes(head).first(sizeof(VirtioHeader) + layout.payload);
  const MutableBytes headers = whole.last(layout.payload);
  std::memcpy(headers.data(), first.data(), headers.size());

  const VirtioHeader::Gso tcp_kind = layout.ipv6 ? tcp6 : tcp4;
  const VirtioHeader virtio{
      .flags = VirtioHeader::needs_checksum,
      .gso = layout.is_udp() ? udp : tcp_kind,
      .header_length = layout.payload,
      .segment_size = static_cast<std::uint16_t>(first.size() - layout.payload),
      .checksum_start = layout.transport,
      .checksum_offset = static_cast<std::uint16_t>(layout.checksum_field())};
  std::memcpy(head.data(), &virtio, sizeof virtio);
  set_lengths(headers, layout, run.length);
  // A forwarded packet is segmented again, and its checksums are built on this sum.
  store_be16(headers, layout.transport + layout.checksum_field(),
             pseudo_header_sum(headers, layout, run.length));
  if (!layout.is_udp()) {
    headers[layout.transport + tcp::flags] = frames_[run.last].bytes[layout.transport + tcp::flags];
  }
  return whole;
}

void Coalescer::deliver(const Run& run) {
  const bool merged = run.frames > 1;
  pieces_.push_back(merged ? write_head(run, heads_[deliveries_.size()]) : Bytes(no_offload));
  const std::size_t skipped = merged ? run.layout.payload : 0;
  for (std::size_t left = run.frames, at = run.first; left != 0; --left, at = frames_[at].next) {
    pieces_.push_back(frames_[at].bytes.subspan(skipped));
  }
  deliveries_.push_back({std::span(pieces_).last(run.frames + 1U), run.frames});
}

std::span<const Delivery> Coalescer::finish() {
  pieces_.clear();
  deliveries_.clear();
  // As under GRO, a ping or a call's datagram does not wait for the stack's work on TCP.
  const bool tcp_last =
      tcp_ && std::ranges::none_of(runs_, [](const Run& run) { return may_hide_tcp(run.layout); });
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
