#include "engine/neighbour.hpp"

#include <algorithm>

#include "net/frame_builder.hpp"

namespace usbeth::engine {
namespace {

// From the EtherType to the operation's first byte, for IPv4 over Ethernet.
constexpr std::array<std::uint8_t, 9> arp_start{0x08, 0x06, 0, 1, 0x08, 0, 6, 4, 0};

}  // namespace

void Neighbour::learn(std::span<const RxFrame> frames) {
  for (const auto& [frame, verified] : frames) {
    if (verified || frame.size() < net::arp::end ||
        !std::ranges::equal(frame.subspan(net::ethertype_at, arp_start.size()), arp_start) ||
        load_le32(frame, net::arp::sender_ip) == 0) {
      continue;
    }
    // A host that we talk to is more likely to stay than one that was only overheard.
    const bool reply = frame[net::arp::operation] == net::arp::reply;
    if (has_replied_ && !reply) continue;
    has_replied_ = reply;
    auto& sender = sender_.emplace();
    std::ranges::copy(frame.subspan(net::arp::sender, sender.size()), sender.begin());
  }
}

std::vector<std::uint8_t> Neighbour::arp_probe_from(const MacAddress& own) const {
  if (!sender_) return {};
  net::Addresses addresses{.own = own, .own_ip = {}};
  std::copy_n(sender_->begin(), addresses.far.size(), addresses.far.begin());
  std::copy_n(sender_->begin() + 6, addresses.far_ip.size(), addresses.far_ip.begin());
  return net::as_packets({net::arp_request(addresses)}).front();
}

}  // namespace usbeth::engine
