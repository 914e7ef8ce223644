#include "netlink/netlink.hpp"

#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

namespace usbeth::netlink {
namespace {

// The kernel fills at most 32 KiB per part of a dump.
constexpr std::size_t netlink_buffer_size = 32768;
constexpr int dump_attempts = 10;

// Throws if the message that ends an exchange carries an error.
void check_verdict(const nlmsghdr& message, Bytes payload) {
  int result = 0;
  if (payload.size() >= sizeof result) std::memcpy(&result, payload.data(), sizeof result);
  if (result >= 0) return;
  std::string reason = std::generic_category().message(-result);
  const std::size_t skip = message.nlmsg_type == NLMSG_ERROR ? sizeof(nlmsgerr) : sizeof result;
  if ((message.nlmsg_flags & NLM_F_ACK_TLVS) != 0 && payload.size() > skip) {
    const auto detail = text_of(decode(payload.subspan(skip)), NLMSGERR_ATTR_MSG);
    if (!detail.empty()) reason = detail;
  }
  throw NetlinkError(-result, reason);
}

}  // namespace

Fd Netlink::open_socket(int protocol) {
  Fd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol));
  if (!socket) throw_errno("cannot open a netlink socket");
  return socket;
}

Netlink::Netlink() : Netlink(open_socket(NETLINK_ROUTE)) {}

Netlink::Netlink(Fd socket) : socket_(std::move(socket)) {
  // Refusals then come with a reason in words, and without a copy of the request.
  const int on = 1;
  for (const int option : {NETLINK_EXT_ACK, NETLINK_CAP_ACK}) {
    ::setsockopt(socket_.get(), SOL_NETLINK, option, &on, sizeof on);
  }
}

void Netlink::queue(std::uint16_t type, unsigned flags, Bytes header,
                    const Attributes& attributes) {
  const auto tail = encode(attributes);
  const std::size_t start = queued_.size();
  queued_.resize(start + mnl_nlmsg_size(round_up(header.size(), 4) + tail.size()));
  nlmsghdr* message = mnl_nlmsg_put_header(&queued_[start]);
  message->nlmsg_type = type;
  message->nlmsg_flags = static_cast<std::uint16_t>(flags | NLM_F_REQUEST);
  message->nlmsg_seq = sequence_ + 1;
  for (const Bytes part : {header, Bytes{tail}}) {
    std::ranges::copy(part,
                      static_cast<std::uint8_t*>(mnl_nlmsg_put_extra_header(message, part.size())));
  }
}

Netlink::Payloads Netlink::send(std::size_t answers) {
  ++sequence_;
  const auto requests = std::exchange(queued_, {});
  if (::send(socket_.get(), requests.data(), requests.size(), 0) < 0) {
    throw_errno("cannot send a netlink request");
  }
  inconsistent_ = false;
  Payloads payloads;
  buffer_.resize(netlink_buffer_size);
  for (;;) {
    auto left = static_cast<int>(::recv(socket_.get(), buffer_.data(), buffer_.size(), 0));
    if (left < 0 && errno == EINTR) continue;
    if (left < 0) throw_errno("cannot read a netlink answer");
    for (const auto* message = reinterpret_cast<const nlmsghdr*>(buffer_.data());
         mnl_nlmsg_ok(message, left); message = mnl_nlmsg_next(message, &left)) {
      if (message->nlmsg_seq != sequence_) continue;
      if ((message->nlmsg_flags & NLM_F_DUMP_INTR) != 0) inconsistent_ = true;
      const Bytes payload(static_cast<const std::uint8_t*>(mnl_nlmsg_get_payload(message)),
                          mnl_nlmsg_get_payload_len(message));
      if (message->nlmsg_type != NLMSG_ERROR && message->nlmsg_type != NLMSG_DONE) {
        payloads.emplace_back(payload.begin(), payload.end());
        continue;
      }
      check_verdict(*message, payload);
      if (--answers == 0) return payloads;
    }
  }
}

Netlink::Payloads Netlink::exchange(std::uint16_t type, unsigned flags, Bytes header,
                                    const Attributes& attributes) {
  queue(type, flags | NLM_F_ACK, header, attributes);
  return send(1);
}

// The kernel answers a batch only once it has committed it, and reports a failure of that first.
void Netlink::mark_batch(bool begins, std::uint16_t subsystem) {
  const nfgenmsg header{.res_id = htons(subsystem)};
  queue(begins ? NFNL_MSG_BATCH_BEGIN : NFNL_MSG_BATCH_END, 0, bytes_of(header), {});
}

bool Netlink::create_object(std::uint16_t type, unsigned flags, Bytes header,
                            const Attributes& attributes) {
  try {
    exchange(type, flags | NLM_F_CREATE, header, attributes);
    return true;
  } catch (const NetlinkError& error) {
    if (error.code() == EEXIST) return false;
    throw;
  }
}

Netlink::Payloads Netlink::dump_payloads(std::uint16_t type, Bytes header,
                                         const Attributes& attributes) {
  for (int attempt = 0; attempt < dump_attempts; ++attempt) {
    try {
      auto payloads = exchange(type, NLM_F_DUMP, header, attributes);
      if (!inconsistent_) return payloads;
    } catch (const NetlinkError& error) {
      if (error.code() == EOPNOTSUPP) return {};
      throw;
    }
  }
  throw Error("the network settings keep changing while they are read; try again");
}

Fd subscribe(int protocol, std::initializer_list<unsigned> groups) {
  Fd socket = Netlink::open_socket(protocol);
  const sockaddr_nl address{.nl_family = AF_NETLINK};
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw_errno("cannot watch the network settings");
  }
  // A group that this kernel does not know has nothing to announce.
  for (const unsigned group : groups) {
    ::setsockopt(socket.get(), SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, &group, sizeof group);
  }
  return socket;
}

bool discard_notifications(const Fd& socket) {
  char first = 0;
  bool any = false;
  while (::recv(socket.get(), &first, 1, MSG_DONTWAIT) >= 0 || errno == ENOBUFS) any = true;
  return any;
}

}  // namespace usbeth::netlink
