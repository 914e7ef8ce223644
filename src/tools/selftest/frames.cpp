#include "selftest/frames.hpp"

#include <algorithm>
#include <cstring>
#include <random>

#include "net/checksum.hpp"
#include "net/outbound.hpp"

namespace usbeth::selftest {
namespace {

constexpr std::size_t ip_at = net::ethernet_header;

Frame ip_frame(const Addresses& addresses, bool ipv6, std::uint8_t protocol,
               std::size_t transport_length) {
  const std::size_t header = ipv6 ? net::ipv6::size : net::ipv4::size;
  Frame frame =
      ethernet_frame(addresses, ipv6 ? 0x86dd : 0x0800, ip_at + header + transport_length);
  const MutableBytes ip = MutableBytes(frame).subspan(ip_at, header);
  std::ranges::fill(ip, 0);
  if (ipv6) {
    ip[0] = 0x60;
    store_be16(ip, net::ipv6::length, transport_length);
    ip[net::ipv6::next_header] = protocol;
    ip[net::ipv6::next_header + 1] = 64;
    for (const std::size_t end : {0U, 1U}) {  // 2001:db8::1 and ::2
      store_be32(ip, net::ipv6::addresses + 16 * end, 0x20010db8);
      store_be32(ip, net::ipv6::addresses + 16 * end + 12, end + 1);
    }
    return frame;
  }
  ip[0] = 0x45;
  store_be16(ip, net::ipv4::length, header + transport_length);
  store_be16(ip, net::ipv4::fragment, net::ipv4::dont_fragment);
  ip[net::ipv4::ttl] = 64;
  ip[net::ipv4::protocol] = protocol;
  std::ranges::copy(addresses.own_ip, &ip[net::ipv4::addresses]);
  std::ranges::copy(addresses.far_ip, &ip[net::ipv4::addresses + 4]);
  net::finish_checksum(ip, net::ipv4::checksum);
  return frame;
}

Packet with_header(const net::VirtioHeader& header, const Frame& frame) {
  Packet packet(sizeof header);
  std::memcpy(packet.data(), &header, sizeof header);
  packet.insert(packet.end(), frame.begin(), frame.end());
  return packet;
}

}  // namespace

std::string Sample::name() const {
  return std::string(udp ? "UDP" : "TCP") + (ipv6 ? " over IPv6" : " over IPv4");
}

Frame ethernet_frame(const Addresses& addresses, std::uint16_t type, std::size_t length) {
  static std::minstd_rand noise(std::random_device{}());
  Frame frame(length);
  for (auto& byte : frame) byte = static_cast<std::uint8_t>(noise() >> 8 & 0x7f);
  std::ranges::copy(addresses.far, frame.begin());
  std::ranges::copy(addresses.own, &frame[addresses.far.size()]);
  store_be16(frame, ethertype_at, type);
  return frame;
}

Frame echo_request(const Addresses& addresses, std::size_t length) {
  constexpr std::uint8_t icmp = 1;
  constexpr std::size_t icmp_at = ip_at + net::ipv4::size;
  Frame frame = ip_frame(addresses, false, icmp, length - icmp_at);
  store_be32(frame, icmp_at, 0x08000000);
  net::finish_checksum(MutableBytes(frame).subspan(icmp_at), 2);
  return frame;
}

Packet offloaded(const Addresses& addresses, const Sample& sample, const TransportHeader& header) {
  const std::size_t size = sample.udp ? net::udp::size : net::tcp::size + header.options.size();
  Frame frame =
      ip_frame(addresses, sample.ipv6, sample.udp ? net::udp::protocol : net::tcp::protocol,
               size + sample.payload);
  const auto transport = MutableBytes(frame).last(size + sample.payload).first(size);
  std::ranges::fill(transport, 0);
  store_be16(transport, 0, header.own_port);
  store_be16(transport, 2, header.far_port);
  if (sample.udp) {
    store_be16(transport, net::udp::length, size + sample.payload);
  } else {
    store_be32(transport, net::tcp::sequence, header.sequence);
    store_be32(transport, net::tcp::ack, header.ack);
    transport[net::tcp::data_offset] = static_cast<std::uint8_t>(size << 2);
    transport[net::tcp::flags] = header.flags;
    store_be16(transport, net::tcp::window, 0xffff);
    std::ranges::copy(header.options, transport.subspan(net::tcp::size).begin());
  }
  const net::Layout layout = net::find_layout(frame);
  store_be16(transport, layout.checksum_field(),
             net::pseudo_header_sum(frame, layout, frame.size()));

  using Gso = net::VirtioHeader::Gso;
  const Gso gso = sample.ipv6 ? Gso::tcp6 : Gso::tcp4;
  return with_header({.flags = net::VirtioHeader::needs_checksum,
                      .gso = sample.segment_size != 0 ? gso : Gso::none,
                      .segment_size = static_cast<std::uint16_t>(sample.segment_size),
                      .checksum_start = layout.transport,
                      .checksum_offset = static_cast<std::uint16_t>(layout.checksum_field())},
                     frame);
}

std::vector<Frame> finished(Packet packet) {
  net::VirtioHeader header;
  std::memcpy(&header, packet.data(), sizeof header);
  auto outbound =
      net::Outbound::inspect(header, MutableBytes(packet).subspan(sizeof header)).value();
  std::vector<Frame> frames;
  for (; outbound.segments_left() != 0; outbound.advance(1)) {
    outbound.cut(1, [&](MutableBytes slice) {
      outbound.finish_checksum(slice);
      frames.emplace_back(slice.begin(), slice.end());
    });
  }
  return frames;
}

std::vector<Packet> as_packets(const std::vector<Frame>& frames) {
  std::vector<Packet> packets;
  packets.reserve(frames.size());
  for (const Frame& frame : frames) packets.push_back(with_header({}, frame));
  return packets;
}

bool has_right_checksums(Bytes frame) {
  const net::Layout layout = net::find_layout(frame);
  if (layout.payload == 0) return false;
  const std::size_t length = net::stated_length(frame, layout);
  if (length < layout.payload || length > frame.size()) return false;
  const Bytes headers = frame.first(layout.transport);
  if (!layout.ipv6 && net::sum_of(headers.subspan(layout.network)) != 0xffff) return false;
  return net::fold(std::uint64_t{net::pseudo_header_sum(frame, layout, length)} +
                   net::sum_of(frame.first(length).subspan(layout.transport))) == 0xffff;
}

std::optional<Bytes> find_tcp_option(Bytes header, std::uint8_t kind) {
  for (Bytes rest = header.subspan(net::tcp::size); rest.size() >= 2 && rest[0] != 0;) {
    const std::size_t length = rest[0] == no_operation ? 1 : rest[1];
    if (length == 0 || length > rest.size()) break;
    if (rest[0] == kind && length >= 2) return rest.first(length).subspan(2);
    rest = rest.subspan(length);
  }
  return std::nullopt;
}

}  // namespace usbeth::selftest
