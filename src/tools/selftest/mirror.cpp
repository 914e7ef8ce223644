// Frames keep their virtio header, so that those which the port has coalesced are cut up again.
#include "selftest/mirror.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <utility>

#include "net/headers.hpp"
#include "net/virtio_header.hpp"
#include "usbeth/error.hpp"
#include "usbeth/event_loop.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::selftest {
namespace {

MutableBytes frame_in(Packet& packet) {
  return MutableBytes(packet).subspan(sizeof(net::VirtioHeader));
}

class Mirror {
 public:
  Mirror() : socket_(::socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0)) {
    if (!socket_) throw_errno("a mirror needs root, for raw frames");
    constexpr int room = 8 << 20;
    if (!set(SOL_SOCKET, SO_RCVBUFFORCE, room)) set(SOL_SOCKET, SO_RCVBUF, room);
    if (!set(SOL_PACKET, PACKET_VNET_HDR, 1)) throw_errno("cannot set the mirror up");
    listen(mirror_ethertype, 0);
  }

  // The name is looked up for each hello, as the interface may appear after we start.
  void await_tester(const std::string& interface) {
    while (!receive(1000) || !is_message(frame_in(packet_), hello) ||
           (!interface.empty() && std::cmp_not_equal(::if_nametoindex(interface.c_str()), from_))) {
    }
    std::ranges::copy(frame_in(packet_).subspan(6, 6), addresses_.far.begin());
    addresses_.own = addresses_.far;
    addresses_.own[0] = addresses_.far[0] == 0x06 ? 0x0a : 0x06;  // locally administered
    listen(ETH_P_ALL, from_);
    // It lasts as long as the socket.
    const packet_mreq promiscuous{.mr_ifindex = from_, .mr_type = PACKET_MR_PROMISC};
    if (!set(SOL_PACKET, PACKET_ADD_MEMBERSHIP, promiscuous)) throw_errno("cannot be promiscuous");
  }

  void serve() {
    constexpr std::size_t most_held = 2000;
    constexpr int quiet_ms = 2;
    while (true) {
      if (held_.size() == most_held || !receive(held_.empty() ? 1000 : quiet_ms)) {
        for (const Packet& each : held_) ::send(socket_.get(), each.data(), each.size(), 0);
        held_.clear();
        continue;
      }
      const Bytes frame = frame_in(packet_);
      if (!std::ranges::equal(frame.subspan(6, 6), addresses_.far)) continue;
      if (is_message(frame, goodbye)) return;
      if (is_message(frame, hello) || std::ranges::equal(frame.first(6), addresses_.own)) hold();
    }
  }

 private:
  template <typename Value>
  bool set(int level, int option, const Value& value) {
    return ::setsockopt(socket_.get(), level, option, &value, sizeof value) == 0;
  }

  void listen(std::uint16_t type, int index) {
    const sockaddr_ll address{
        .sll_family = AF_PACKET, .sll_protocol = htons(type), .sll_ifindex = index};
    if (::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      throw_errno("cannot listen for raw frames");
    }
  }

  bool receive(int milliseconds) {
    if (Clock::now() > deadline_) throw Error("no selftest came and went within ten minutes");
    pollfd readable{.fd = socket_.get(), .events = POLLIN};
    if (::poll(&readable, 1, milliseconds) != 1) return false;
    sockaddr_ll from{};
    socklen_t size = sizeof from;
    const ssize_t length = ::recvfrom(socket_.get(), inbox_.data(), inbox_.size(), 0,
                                      reinterpret_cast<sockaddr*>(&from), &size);
    if (std::cmp_less(length, sizeof(net::VirtioHeader) + net::ethernet_header)) return false;
    packet_.assign(inbox_.begin(), inbox_.begin() + length);
    from_ = from.sll_ifindex;
    return from.sll_pkttype != PACKET_OUTGOING;
  }

  void hold() {
    packet_[0] &= net::VirtioHeader::needs_checksum;  // the other flags are for receivers
    const MutableBytes frame = frame_in(packet_);
    // Our port might repair a wrong checksum on the way back. What it coalesced, it has verified.
    const bool as_on_the_wire = packet_[0] == 0 && net::find_layout(frame).network != 0;
    if (as_on_the_wire && !has_right_checksums(frame)) return;
    std::ranges::copy(addresses_.far, frame.begin());
    std::ranges::copy(addresses_.own, &frame[6]);
    if (frame.back() >= 0x80) frame.back() ^= 1;
    held_.push_back(packet_);
  }

  Fd socket_;
  TimePoint deadline_ = Clock::now() + std::chrono::minutes(10);
  Addresses addresses_;
  Packet inbox_ = Packet(sizeof(net::VirtioHeader) + net::max_packet);
  Packet packet_;
  int from_ = 0;
  std::vector<Packet> held_;
};

}  // namespace

Frame message(const Addresses& addresses, std::string_view text) {
  Frame frame = ethernet_frame(addresses, mirror_ethertype, shortest_frame);
  std::ranges::copy(text, &frame[net::ethernet_header]);
  return frame;
}

bool is_message(Bytes frame, std::string_view text) {
  return frame.size() >= net::ethernet_header + text.size() &&
         load_be16(frame, ethertype_at) == mirror_ethertype &&
         std::memcmp(&frame[net::ethernet_header], text.data(), text.size()) == 0;
}

void run_mirror(const std::string& interface) {
  Mirror mirror;
  fmt::print("{}\n", mirror_ready);
  std::fflush(stdout);
  mirror.await_tester(interface);
  mirror.serve();
}

}  // namespace usbeth::selftest
