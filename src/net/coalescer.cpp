#include "net/coalescer.hpp"

#include <cstring>

#include "net/checksum.hpp"

namespace usbeth::net {
namespace {

// Linux takes no more UDP segments in one packet. Full-sized TCP segments stop at 45 anyway.
constexpr std::size_t max_run = 64;
constexpr std::size_t max_merged = 65535;
constexpr std::array<std::uint8_t, sizeof(VirtioHeader)> no_offload{};

// `length` is at least 16.
bool equal_under_mask(const std::uint8_t* a, const std::uint8_t* b, const std::uint8_t* mask,
                      std::size_t length) {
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
  if (!layout.ipv6 && sum_of(frame.subspan(layout.network, ipv4::size)) != 0xffff) return false;
  return fold(std::uint64_t{pseudo_header_sum(frame, layout, frame.size())} +
              sum_of(frame.subspan(layout.transport))) == 0xffff;
}

bool ends_run(Bytes frame, const Layout& layout) {
  return !layout.is_udp() && (frame[layout.transport + tcp::flags] & (tcp::fin | tcp::psh)) != 0;
}

}  // namespace

Coalescer::Coalescer() : heads_(capacity / 2) {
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
  const Bytes transport = frame.subspan(layout.transport);
  if (layout.is_udp()) {
    return udp_ && load_be16(transport, udp::length) == transport.size() &&
           load_be16(transport, udp::checksum) != 0;
  }
  return tcp_ && (transport[tcp::flags] & (tcp::syn | tcp::rst | tcp::urg | tcp::cwr)) == 0;
}

void Coalescer::prepare_mask(const Layout& layout) {
  masked_ = layout;
  mask_.fill(0xff);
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
  if (!run.open || !continues(run, frame)) return false;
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

void Coalescer::add(Bytes frame, bool verified) {
  const auto index = static_cast<std::uint16_t>(frames_.size());
  frames_.push_back({.bytes = frame, .verified = verified});
  if (current_ != nullptr && try_merge(*current_, frame, verified)) return;

  const Layout layout = find_layout(frame);
  const bool mergeable = layout.payload != 0 && can_merge(frame, layout);
  if (layout.payload != 0) {
    std::uint16_t& latest = latest_[flow_hash(frame, layout, 0) % latest_.size()];
    if (mergeable && latest != 0 && &runs_[latest - 1U] != current_) {
      current_ = &runs_[latest - 1U];
      if (try_merge(*current_, frame, verified)) return;
    }
    // Even a frame that cannot merge takes the slot, so that no later one overtakes it.
    latest = static_cast<std::uint16_t>(runs_.size() + 1);
  } else if (layout.network != 0) {
    latest_.fill(0);  // a fragment, or a frame with extension headers, could be of any flow
  }
  current_ = &runs_.emplace_back(Run{.layout = layout,
                                     .first = index,
                                     .last = index,
                                     .length = static_cast<std::uint32_t>(frame.size()),
                                     .open = mergeable && !ends_run(frame, layout)});
}

Bytes Coalescer::write_head(const Run& run, Head& head) const {
  using enum VirtioHeader::Gso;
  const Layout& layout = run.layout;
  const Bytes first = frames_[run.first].bytes;
  const VirtioHeader::Gso tcp_kind = layout.ipv6 ? tcp6 : tcp4;
  const VirtioHeader virtio{
      .flags = VirtioHeader::needs_checksum,
      .gso = layout.is_udp() ? udp : tcp_kind,
      .header_length = layout.payload,
      .segment_size = static_cast<std::uint16_t>(first.size() - layout.payload),
      .checksum_start = layout.transport,
      .checksum_offset = static_cast<std::uint16_t>(layout.checksum_field())};
  std::memcpy(head.data(), &virtio, sizeof virtio);

  const auto headers = MutableBytes(head).subspan(sizeof virtio, layout.payload);
  std::memcpy(headers.data(), first.data(), headers.size());
  set_lengths(headers, layout, run.length);
  // A forwarded packet is segmented again, and its checksums are built on this sum.
  store_be16(headers, layout.transport + layout.checksum_field(),
             pseudo_header_sum(headers, layout, run.length));
  if (!layout.is_udp()) {
    headers[layout.transport + tcp::flags] = frames_[run.last].bytes[layout.transport + tcp::flags];
  }
  return Bytes(head).first(sizeof virtio + headers.size());
}

std::span<const Delivery> Coalescer::finish() {
  pieces_.clear();
  deliveries_.clear();
  auto head = heads_.begin();
  for (const Run& run : runs_) {
    const bool merged = run.frames > 1;
    pieces_.push_back(merged ? write_head(run, *head++) : Bytes(no_offload));
    for (std::size_t i = 0, at = run.first; i < run.frames; ++i, at = frames_[at].next) {
      pieces_.push_back(frames_[at].bytes.subspan(merged ? run.layout.payload : 0));
    }
    deliveries_.push_back({std::span(pieces_).last(run.frames + 1U), run.frames});
  }
  frames_.clear();
  runs_.clear();
  current_ = nullptr;
  latest_.fill(0);
  return deliveries_;
}

}  // namespace usbeth::net
