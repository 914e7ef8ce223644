// Requests to the kernel over netlink. Each call blocks until the kernel has answered.
#pragma once

#include <linux/netlink.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "netlink/attributes.hpp"
#include "usbeth/error.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::netlink {

// The kernel refused a request. The text is its reason alone; callers add what they were doing.
class NetlinkError : public Error {
 public:
  NetlinkError(int code, const std::string& reason) : Error(reason), code_(code) {}
  int code() const { return code_; }  // an errno value

 private:
  int code_;
};

template <typename Header>
struct Message {
  Header header{};
  Attributes attributes;
};

template <typename Header>
struct Request {
  std::uint16_t type = 0;
  unsigned flags = 0;
  Message<Header> message;
};

class Netlink {
 public:
  // The routing protocol, in this thread's network namespace.
  Netlink();
  explicit Netlink(Fd socket);
  static Fd open_socket(int protocol);

  template <typename Header>
  void change(std::uint16_t type, unsigned flags, const Message<Header>& request) {
    exchange(type, flags, bytes_of(request.header), request.attributes);
  }

  // Returns false if the object exists already.
  template <typename Header>
  bool create(std::uint16_t type, unsigned flags, const Message<Header>& request) {
    return create_object(type, flags, bytes_of(request.header), request.attributes);
  }

  template <typename Header, typename Reply = Header>
  Message<Reply> get(std::uint16_t type, const Message<Header>& request) {
    return parse<Reply>(exchange(type, 0, bytes_of(request.header), request.attributes)).at(0);
  }

  // Empty if the kernel was built without that kind of object.
  template <typename Reply, typename Header = Reply>
  std::vector<Message<Reply>> dump(std::uint16_t type, const Message<Header>& request = {}) {
    return parse<Reply>(dump_payloads(type, bytes_of(request.header), request.attributes));
  }

  // For netfilter: all of the requests take effect, or none. Without `commit` they are only
  // checked.
  template <typename Header>
  void transact(std::uint16_t subsystem, const std::vector<Request<Header>>& requests,
                bool commit = true) {
    mark_batch(true, subsystem);
    for (const auto& [type, flags, message] : requests) {
      queue(static_cast<std::uint16_t>(subsystem << 8 | type), flags | NLM_F_ACK,
            bytes_of(message.header), message.attributes);
    }
    if (commit) mark_batch(false, subsystem);
    send(requests.size());
  }

 private:
  using Payloads = std::vector<std::vector<std::uint8_t>>;

  template <typename Header>
  static std::vector<Message<Header>> parse(const Payloads& payloads) {
    constexpr std::size_t header_size = round_up(sizeof(Header), 4);
    std::vector<Message<Header>> messages;
    for (const Bytes payload : payloads) {
      if (payload.size() < header_size) continue;
      auto& message = messages.emplace_back();
      std::memcpy(&message.header, payload.data(), sizeof(Header));
      message.attributes = decode(payload.subspan(header_size));
    }
    return messages;
  }

  void queue(std::uint16_t type, unsigned flags, Bytes header, const Attributes& attributes);
  // Sends what is queued, and reads until so many requests have been answered.
  Payloads send(std::size_t answers);
  void mark_batch(bool begins, std::uint16_t subsystem);
  Payloads exchange(std::uint16_t type, unsigned flags, Bytes header, const Attributes& attributes);
  bool create_object(std::uint16_t type, unsigned flags, Bytes header,
                     const Attributes& attributes);
  Payloads dump_payloads(std::uint16_t type, Bytes header, const Attributes& attributes);

  Fd socket_;
  std::vector<std::uint8_t> queued_;
  std::vector<std::uint8_t> buffer_;
  std::uint32_t sequence_ = 0;
  bool inconsistent_ = false;  // the last dump raced with a change
};

// A socket that becomes readable when the kernel announces a change to one of those groups.
Fd subscribe(int protocol, std::initializer_list<unsigned> groups);
// Returns whether there were any.
bool discard_notifications(const Fd& socket);

}  // namespace usbeth::netlink
