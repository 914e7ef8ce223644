#include "packets/packets.hpp"

#include <algorithm>
#include <cstring>
#include <sstream>

namespace usbeth::packets {
namespace {

void put(Frame& frame, std::uint64_t value, int bytes) {
  while (bytes-- > 0) frame.push_back(static_cast<std::uint8_t>(value >> (8 * bytes)));
}

// Through a pointer, as push_back is slow under the sanitizers.
template <typename Pattern>
void fill(Frame& frame, std::size_t count, Pattern byte_at) {
  frame.resize(frame.size() + count);
  std::uint8_t* const added = frame.data() + frame.size() - count;
  for (std::size_t i = 0; i < count; ++i) added[i] = static_cast<std::uint8_t>(byte_at(i));
}

void put_addresses(Frame& frame, const Spec& spec) {
  const bool ipv6 = spec.ipv6;
  for (const unsigned host : {spec.reply ? 2U : 1U, spec.reply ? 1U : 2U}) {
    put(frame, ipv6 ? 0x20010db8 : 0xc0000200 + host, 4);
    if (!ipv6) continue;
    put(frame, 0, 8);
    put(frame, host, 4);
  }
}

void put_ip(Frame& frame, const Spec& spec) {
  const std::size_t start = frame.size();
  const std::size_t length = spec.headers() + spec.payload - start;
  const unsigned protocol = spec.udp ? 17 : 6;
  if (spec.ipv6) {
    put(frame, 0x60000000U | std::uint32_t{spec.traffic_class} << 20, 4);
    put(frame, length - 40, 2);
    put(frame, spec.extension_header ? 60 : protocol, 1);
    put(frame, spec.hops, 1);
    put_addresses(frame, spec);
    if (spec.extension_header) put(frame, std::uint64_t{protocol} << 56 | 0x010400000000, 8);
    return;
  }
  put(frame, 0x4500U | spec.traffic_class, 2);
  put(frame, length, 2);
  put(frame, spec.id, 2);
  put(frame, 0x4000, 2);
  put(frame, spec.hops, 1);
  put(frame, protocol << 16, 3);
  put_addresses(frame, spec);
  store_be16(frame, start + 10, 0xffffU - plain_sum(Bytes(frame).subspan(start)));
}

// With the pseudo-header sum in the checksum field.
Frame unfinished(const Spec& spec) {
  Frame frame(spec.to.begin(), spec.to.end());
  put(frame, 0x020000000001, 6);
  if (spec.tagged) put(frame, 0x81000064, 4);
  put(frame, spec.ipv6 ? 0x86dd : 0x0800, 2);
  put_ip(frame, spec);

  const std::size_t length = spec.headers() - spec.transport() + spec.payload;
  Frame pseudo;
  put_addresses(pseudo, spec);
  put(pseudo, spec.udp ? 17 : 6, 2);
  put(pseudo, length, 2);
  put(frame, spec.reply ? 5201 : spec.port, 2);
  put(frame, spec.reply ? spec.port : 5201, 2);
  if (spec.udp) {
    put(frame, length, 2);
    put(frame, plain_sum(pseudo), 2);
  } else {
    put(frame, spec.sequence, 4);
    put(frame, spec.ack, 4);
    put(frame, (20 + spec.options.size()) / 4 << 12 | spec.flags, 2);
    put(frame, spec.window, 2);
    put(frame, std::uint32_t{plain_sum(pseudo)} << 16, 4);
    frame.insert(frame.end(), spec.options.begin(), spec.options.end());
  }
  fill(frame, spec.payload,
       [&](std::size_t i) { return static_cast<std::uint32_t>(spec.sequence + i) % 251; });
  return frame;
}

Frame with_header(const net::VirtioHeader& header, Bytes frame) {
  Frame packet(sizeof header + frame.size());
  std::memcpy(packet.data(), &header, sizeof header);
  std::ranges::copy(frame, packet.begin() + sizeof header);
  return packet;
}

}  // namespace

std::size_t Spec::transport() const {
  return 14U + (tagged ? 4 : 0) + (ipv6 ? 40 : 20) + (ipv6 && extension_header ? 8 : 0);
}

std::uint16_t plain_sum(Bytes data) {
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < data.size(); ++i) {
    sum += i % 2 == 0 ? data[i] * 256U : data[i];
    if (sum > 0xffff) sum -= 0xffff;
  }
  return static_cast<std::uint16_t>(sum);
}

Frame from_hex(std::string_view text) {
  Frame bytes;
  std::istringstream in{std::string(text)};
  for (char high = 0, low = 0; in >> high >> low;) {
    bytes.push_back(static_cast<std::uint8_t>(std::stoul(std::string{high, low}, nullptr, 16)));
  }
  return bytes;
}

Frame frame_of(const Spec& spec) {
  Frame frame = unfinished(spec);
  const unsigned checksum = 0xffffU - plain_sum(Bytes(frame).subspan(spec.transport()));
  store_be16(frame, spec.transport() + (spec.udp ? 6 : 16),
             spec.udp && checksum == 0 ? 0xffff : checksum);
  return frame;
}

std::vector<Frame> segments_of(Spec spec, std::size_t segment_size) {
  std::vector<Frame> frames;
  const std::uint8_t flags = spec.flags;
  for (std::size_t left = spec.payload; left != 0; left -= spec.payload) {
    spec.payload = std::min(left, segment_size);
    spec.flags = flags & (spec.payload == left ? 0xff : 0xf6) & (frames.empty() ? 0xff : 0x7f);
    frames.push_back(frame_of(spec));
    spec.sequence += static_cast<std::uint32_t>(spec.payload);
    ++spec.id;
  }
  return frames;
}

Frame tap_packet(const Spec& spec, std::size_t segment_size) {
  using enum net::VirtioHeader::Gso;
  const auto tcp = spec.ipv6 ? tcp6 : tcp4;
  const auto kind = spec.udp ? udp : tcp;
  return with_header(
      {.flags = net::VirtioHeader::needs_checksum,
       .gso = segment_size == 0 ? none : kind,
       .header_length = static_cast<std::uint16_t>(segment_size ? spec.headers() : 0),
       .segment_size = static_cast<std::uint16_t>(segment_size),
       .checksum_start = static_cast<std::uint16_t>(spec.transport()),
       .checksum_offset = static_cast<std::uint16_t>(spec.udp ? 6 : 16)},
      unfinished(spec));
}

Frame tap_packet(Bytes frame) { return with_header({}, frame); }

Frame raw_frame(std::size_t length, const MacAddress& to) {
  Frame frame(to.begin(), to.end());
  put(frame, 0x02000000000188b5, 8);
  const std::size_t header = frame.size();
  fill(frame, std::max(length, header) - header,
       [&](std::size_t i) { return (header + i) * 7 + length; });
  return frame;
}

}  // namespace usbeth::packets
