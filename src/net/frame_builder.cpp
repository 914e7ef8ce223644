#include "net/frame_builder.hpp"

#include <algorithm>
#include <cstring>
#include <random>

#include "net/checksum.hpp"
#include "net/outbound.hpp"

namespace usbeth::net {
namespace {

constexpr std::size_t ip_at = ethernet_header;

Frame ip_frame(const Addresses& addresses, bool ipv6, std::uint8_t protocol,
               std::size_t transport_length) {
  const std::size_t header = ipv6 ? ipv6::size : ipv4::size;
  Frame frame =
      ethernet_frame(addresses, ipv6 ? 0x86dd : 0x0800, ip_at + header + transport_length);
  const MutableBytes ip = MutableBytes(frame).subspan(ip_at, header);
  std::ranges::fill(ip, 0);
  if (ipv6) {
    ip[0] = 0x60;
    store_be16(ip, ipv6::length, transport_length);
    ip[ipv6::next_header] = protocol;
    ip[ipv6::next_header + 1] = 64;
    std::ranges::copy(addresses.own_ipv6, &ip[ipv6::addresses]);
    std::ranges::copy(addresses.far_ipv6, &ip[ipv6::addresses + 16]);
    return frame;
  }
  ip[0] = 0x45;
  store_be16(ip, ipv4::length, header + transport_length);
  store_be16(ip, ipv4::fragment, ipv4::dont_fragment);
  ip[ipv4::ttl] = 64;
  ip[ipv4::protocol] = protocol;
  std::ranges::copy(addresses.own_ip, &ip[ipv4::addresses]);
  std::ranges::copy(addresses.far_ip, &ip[ipv4::addresses + 4]);
  finish_checksum(ip, ipv4::checksum);
  return frame;
}

Packet with_header(const VirtioHeader& header, const Frame& frame) {
  Packet packet(sizeof header + frame.size());
  std::memcpy(packet.data(), &header, sizeof header);
  std::ranges::copy(frame, packet.begin() + sizeof header);
  return packet;
}

}  // namespace

std::string Sample::name() const {
  return std::string(udp ? "UDP" : "TCP") + (ipv6 ? " over IPv6" : " over IPv4");
}

Frame ethernet_frame(const Addresses& addresses, std::uint16_t type, std::size_t length) {
  thread_local std::minstd_rand noise(std::random_device{}());
  Frame frame(length);
  for (auto& byte : frame) byte = static_cast<std::uint8_t>(noise() >> 8 & 0x7f);
  std::ranges::copy(addresses.far, frame.begin());
  std::ranges::copy(addresses.own, &frame[addresses.far.size()]);
  store_be16(frame, ethertype_at, type);
  return frame;
}

Frame arp_request(const Addresses& addresses) {
  Frame frame = ethernet_frame(addresses, arp::type, shortest_frame);
  std::fill(frame.begin() + ethernet_header, frame.end(), 0);
  store_be32(frame, ethernet_header, 0x00010800);      // Ethernet and IPv4,
  store_be32(frame, ethernet_header + 4, 0x06040001);  // their lengths, and a request
  std::ranges::copy(addresses.own, &frame[arp::sender]);
  std::ranges::copy(addresses.own_ip, &frame[arp::sender_ip]);
  std::ranges::copy(addresses.far_ip, &frame[arp::target_ip]);
  return frame;
}

Frame echo_request(const Addresses& addresses, std::size_t length) {
  constexpr std::uint8_t icmp = 1;
  constexpr std::size_t icmp_at = ip_at + ipv4::size;
  Frame frame = ip_frame(addresses, false, icmp, length - icmp_at);
  store_be32(frame, icmp_at, 0x08000000);
  finish_checksum(MutableBytes(frame).subspan(icmp_at), 2);
  return frame;
}

Packet offloaded(const Addresses& addresses, const Sample& sample, const TransportHeader& header) {
  const std::size_t size = sample.udp ? udp::size : tcp::size + header.options.size();
  Frame frame = ip_frame(addresses, sample.ipv6, sample.udp ? udp::protocol : tcp::protocol,
                         size + sample.payload);
  const auto transport = MutableBytes(frame).last(size + sample.payload).first(size);
  std::ranges::fill(transport, 0);
  store_be16(transport, 0, header.own_port);
  store_be16(transport, 2, header.far_port);
  if (sample.udp) {
    store_be16(transport, udp::length, size + sample.payload);
  } else {
    store_be32(transport, tcp::sequence, header.sequence);
    store_be32(transport, tcp::ack, header.ack);
    transport[tcp::data_offset] = static_cast<std::uint8_t>(size << 2);
    transport[tcp::flags] = header.flags;
    store_be16(transport, tcp::window, 0xffff);
    std::ranges::copy(header.options, transport.subspan(tcp::size).begin());
  }
  const Layout layout = find_layout(frame);
  store_be16(transport, layout.checksum_field(), pseudo_header_sum(frame, layout, frame.size()));

  using Gso = VirtioHeader::Gso;
  const Gso gso = sample.ipv6 ? Gso::tcp6 : Gso::tcp4;
  return with_header({.flags = VirtioHeader::needs_checksum,
                      .gso = sample.segment_size != 0 ? gso : Gso::none,
                      .segment_size = static_cast<std::uint16_t>(sample.segment_size),
                      .checksum_start = layout.transport,
                      .checksum_offset = static_cast<std::uint16_t>(layout.checksum_field())},
                     frame);
}

std::vector<Frame> finished(Packet packet) {
  VirtioHeader header;
  std::memcpy(&header, packet.data(), sizeof header);
  auto outbound = Outbound::inspect(header, MutableBytes(packet).subspan(sizeof header)).value();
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

}  // namespace usbeth::net
