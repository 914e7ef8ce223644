#include "lab/tunnel.hpp"

#include <sys/socket.h>

#include <cerrno>

#include "usbeth/error.hpp"

namespace usbeth::lab {
namespace {

// A frame is the channel's id, the message's length, the kind, and the message.
constexpr std::size_t id_at = 0;
constexpr std::size_t length_at = 4;
constexpr std::size_t kind_at = 8;
constexpr std::size_t frame_header_size = 9;

}  // namespace

Tunnel::Tunnel(EventLoop& loop, Fd port, Acceptor accept)
    : loop_(loop),
      accept_(std::move(accept)),
      port_(loop, std::move(port), [this] { from_port(); }),
      frame_(frame_header_size + max_message_size) {}

void Tunnel::open(Fd socket) { attach(++last_id_, std::move(socket), false); }

void Tunnel::attach(std::uint32_t id, Fd socket, bool announced) {
  auto watch = loop_.watch(socket.get(), EventLoop::Ready::read, [this, id] { from_socket(id); });
  channels_.try_emplace(id, Channel{std::move(socket), std::move(watch), announced});
}

void Tunnel::from_socket(std::uint32_t id) {
  Channel& channel = channels_.at(id);
  const ssize_t count =
      ::recv(channel.socket.get(), &frame_[frame_header_size], max_message_size, MSG_DONTWAIT);
  // A peer that left messages unread shows as one reset, ahead of the last ones that it sent.
  if (count < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET)) return;

  const std::size_t length = count > 0 ? static_cast<std::size_t>(count) : 0;
  Kind kind = std::exchange(channel.announced, true) ? Kind::next : Kind::first;
  if (length == 0) {
    kind = Kind::close;
    channels_.erase(id);
  }
  store_le32(frame_, id_at, id);
  store_le32(frame_, length_at, length);
  frame_[kind_at] = static_cast<std::uint8_t>(kind);
  port_.queue(Bytes(frame_).first(frame_header_size + length));
  port_.flush();
}

void Tunnel::from_port() {
  for (Bytes input; (input = port_.input()).size() >= frame_header_size;) {
    const std::uint32_t id = load_le32(input, id_at);
    const std::size_t length = load_le32(input, length_at);
    const auto kind = static_cast<Kind>(input[kind_at]);
    if (length > max_message_size || kind > Kind::close) {
      throw Error("the channel between guest and host is garbled");
    }
    if (input.size() < frame_header_size + length) return;
    const std::string_view message(reinterpret_cast<const char*>(input.data()) + frame_header_size,
                                   length);

    if (kind == Kind::first) {
      if (accept_) attach(id, accept_(message), true);
    } else if (kind == Kind::close) {
      channels_.erase(id);
    } else if (const auto found = channels_.find(id); found != channels_.end()) {
      ::send(found->second.socket.get(), message.data(), length, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    port_.consume(frame_header_size + length);
  }
}

}  // namespace usbeth::lab
