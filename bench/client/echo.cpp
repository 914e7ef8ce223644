// Pings as requests: each answer sends the next at once.
#include <netinet/ip_icmp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "client/closed_loop.hpp"
#include "usbeth/error.hpp"

namespace usbeth::client {
namespace {

using Clock = AnswerLog::Clock;

constexpr auto give_up_after = std::chrono::milliseconds(500);
constexpr double stop_check_seconds = 0.05;
constexpr std::size_t longest_ip_header = 60;

// Each of the pings that are under way at once has an identifier of its own.
class Pinger {
 public:
  Pinger(const Peer& peer, const Requests& requests, AnswerLog& log)
      : socket_(connect_to(peer, SOCK_RAW, stop_check_seconds, IPPROTO_ICMP)),
        log_(log),
        pending_(requests.at_once),
        request_(sizeof(icmphdr) + requests.payload_bytes),
        reply_(longest_ip_header + request_.size()) {
    const int room = 1 << 22;
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof room);
    for (std::size_t i = 0; i < pending_.size(); ++i) send(i);
  }

  void run(const std::stop_token& stop) {
    for (std::size_t turn = 0; !stop.stop_requested(); ++turn) {
      receive();
      // One at a time, so that looking for lost ones costs next to nothing.
      const std::size_t index = turn % pending_.size();
      if (Clock::now() - pending_[index].sent < give_up_after) continue;
      log_.add_lost();
      send(index);
    }
  }

 private:
  struct Pending {
    std::uint16_t sequence = 0;
    Clock::time_point sent;
  };

  void send(std::size_t index) {
    Pending& ping = pending_[index];
    ping = {static_cast<std::uint16_t>(ping.sequence + 1), Clock::now()};
    const auto id = static_cast<std::uint16_t>(first_id_ + index);
    // The payload is zeros, which add nothing to the checksum.
    unsigned sum = unsigned{htons(ICMP_ECHO << 8)} + id + ping.sequence;
    while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
    const icmphdr header{ICMP_ECHO, 0, static_cast<std::uint16_t>(~sum), {{id, ping.sequence}}};
    std::memcpy(request_.data(), &header, sizeof header);
    if (::send(socket_.get(), request_.data(), request_.size(), 0) < 0 && errno != ENOBUFS &&
        errno != EAGAIN) {
      throw_errno("cannot send a ping");
    }
  }

  void receive() {
    const ssize_t size = ::recv(socket_.get(), reply_.data(), reply_.size(), 0);
    const std::size_t ip_header = std::size_t{4} * (reply_[0] & 15U);
    if (std::cmp_less(size, ip_header + sizeof(icmphdr))) return;
    icmphdr header{};
    std::memcpy(&header, &reply_[ip_header], sizeof header);
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-union-access): the C library's header has it so
    const auto [id, sequence] = header.un.echo;
    const auto index = static_cast<std::uint16_t>(id - first_id_);
    if (header.type != ICMP_ECHOREPLY || index >= pending_.size() ||
        sequence != pending_[index].sequence) {
      return;
    }
    log_.add(pending_[index].sent);
    send(index);
  }

  Fd socket_;
  AnswerLog& log_;
  // Late answers to an earlier run then match none of this one's.
  std::uint16_t first_id_ = static_cast<std::uint16_t>(::gettid() * 257);
  std::vector<Pending> pending_;
  std::vector<std::uint8_t> request_;
  std::vector<std::uint8_t> reply_;
};

}  // namespace

void ask_by_ping(const Peer& peer, const Requests& requests, AnswerLog& log,
                 const std::stop_token& stop) {
  Pinger(peer, requests, log).run(stop);
}

}  // namespace usbeth::client
