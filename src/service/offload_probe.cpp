#include "service/offload_probe.hpp"

#include <algorithm>

#include "net/headers.hpp"

namespace usbeth::service {
namespace {

constexpr std::size_t segments = 3, segment_size = 500;
// The first is closed on nearly every host. A firewall that hides that may still let DNS in.
constexpr std::uint16_t discard_port = 9, dns_port = 53;

// Returns the tags, and leaves the frame as it would be without them.
std::vector<std::uint8_t> remove_tags(net::Frame& frame) {
  std::size_t end = net::ethertype_at;
  while (end + net::vlan_tag + 2 <= frame.size() &&
         (load_be16(frame, end) == 0x8100 || load_be16(frame, end) == 0x88a8)) {
    end += net::vlan_tag;
  }
  const auto first = frame.begin() + net::ethertype_at,
             last = frame.begin() + static_cast<long>(end);
  std::vector<std::uint8_t> tags(first, last);
  frame.erase(first, last);
  return tags;
}

template <typename Field>
void read_into(Field& field, Bytes frame, std::size_t at) {
  std::ranges::copy(frame.subspan(at, field.size()), field.begin());
}

bool is_arp_reply(Bytes frame) {
  return frame.size() >= net::arp::end && load_be16(frame, net::ethertype_at) == net::arp::type &&
         frame[net::arp::operation] == net::arp::reply;
}

}  // namespace

std::optional<Path> path_in(Bytes received, Bytes ip) {
  constexpr std::uint8_t icmpv6 = 58, neighbour_advertisement = 136;
  constexpr std::size_t target_at = 8, longest_answer = 128;
  if (received.size() > longest_answer || (received[0] & 1) != 0) return std::nullopt;
  net::Frame frame(received.begin(), received.end());
  Path path{.vlan_tags = remove_tags(frame)};
  net::Addresses& addresses = path.addresses;
  read_into(addresses.own, frame, 0);
  read_into(addresses.far, frame, addresses.own.size());
  if (is_arp_reply(frame)) {
    read_into(addresses.far_ip, frame, net::arp::sender_ip);
    read_into(addresses.own_ip, frame, net::arp::target_ip);
    if (addresses.own_ip != net::Ipv4{} && std::ranges::equal(addresses.far_ip, ip)) return path;
  }
  const net::Layout layout = net::find_layout(frame);
  if (!layout.ipv6 || layout.protocol != icmpv6 ||
      frame.size() < layout.transport + target_at + 16 ||
      frame[layout.transport] != neighbour_advertisement) {
    return std::nullopt;
  }
  path.ipv6 = true;
  read_into(addresses.far_ipv6, frame, layout.transport + target_at);
  read_into(addresses.own_ipv6, frame, layout.network + net::ipv6::addresses + 16);
  return std::ranges::equal(addresses.far_ipv6, ip) ? std::optional(path) : std::nullopt;
}

net::Packet OffloadProbe::tcp_question(std::uint16_t far_port) const {
  // The host's GRO would merge ordinary segments, and then one reset would answer them all.
  constexpr std::uint8_t unmerged = net::tcp::acks | net::tcp::urg;
  const bool large = offload_ == Offload::segmentation;
  return net::offloaded(path_.addresses,
                        {.ipv6 = path_.ipv6,
                         .payload = large ? segments * segment_size : 0,
                         .segment_size = large ? segment_size : 0},
                        {.own_port = static_cast<std::uint16_t>(first_port_ + asked_),
                         .far_port = far_port,
                         .sequence = 1,
                         .ack = large ? 1U : 0U,
                         .flags = large ? unmerged : net::tcp::syn});
}

std::vector<net::Packet> OffloadProbe::next_question() {
  const bool plain = asked_ % 2 != 0;
  std::vector<net::Packet> packets{tcp_question(discard_port)};
  if (offload_ == Offload::checksums) packets.push_back(tcp_question(dns_port));
  ++asked_;
  if (!plain && offload_ != Offload::aggregation) return packets;

  std::vector<net::Frame> frames;
  if (!plain) {
    // To ourselves, so that a switch drops them, and of a type that is set aside for experiments.
    const MacAddress& own = path_.addresses.own;
    frames.assign(3, net::ethernet_frame({own, own}, 0x88b5, net::shortest_frame));
  }
  if (asks_by_arp()) {
    // Without a sender's address (RFC 5227), so that no answer to the kernel is taken for ours.
    net::Addresses unnamed = path_.addresses;
    unnamed.own_ip = {};
    frames.push_back(net::arp_request(unnamed));
  } else {
    for (auto& packet : packets)
      std::ranges::move(net::finished(packet), std::back_inserter(frames));
  }
  for (net::Frame& frame : frames) {
    frame.insert(frame.begin() + net::ethertype_at, path_.vlan_tags.begin(), path_.vlan_tags.end());
  }
  return net::as_packets(frames);
}

void OffloadProbe::hear(Bytes received) {
  if (asked_ == 0 || !std::ranges::equal(received.subspan(6, 6), path_.addresses.far)) return;
  if (asks_by_arp()) {
    net::Frame frame(received.begin(), received.end());
    remove_tags(frame);
    if (is_arp_reply(frame) && load_be32(frame, net::arp::target_ip) == 0)
      ++answers_.at(asked_ - 1);
    return;
  }
  const net::Layout layout = net::find_layout(received);
  if (!layout.has_tcp_header()) return;
  const std::uint16_t from = load_be16(received, layout.transport);
  const auto question =
      static_cast<std::uint16_t>(load_be16(received, layout.transport + 2) - first_port_);
  if ((from == discard_port || from == dns_port) && question < asked_) ++answers_.at(question);
}

unsigned OffloadProbe::count_answered(bool plain) const {
  const std::size_t needed = offload_ == Offload::segmentation ? segments : 1;
  unsigned count = 0;
  for (std::size_t i = plain ? 1 : 0; i < answers_.size(); i += 2)
    count += answers_[i] >= needed ? 1U : 0U;
  return count;
}

OffloadProbe::Verdict OffloadProbe::verdict() const {
  constexpr unsigned proof = 3;  // one or two may be lost by chance
  if (count_answered(false) != 0) return Verdict::works;
  if (count_answered(true) >= proof) return Verdict::faulty;
  return asked_ == most_questions ? Verdict::unanswered : Verdict::open;
}

}  // namespace usbeth::service
