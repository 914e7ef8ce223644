#include "client/peer.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <cerrno>
#include <cmath>

#include "usbeth/error.hpp"

namespace usbeth::client {
namespace {

[[noreturn]] void throw_socket_error(const std::string& what) {
  if (errno == EAGAIN || errno == EINPROGRESS) errno = ETIMEDOUT;
  throw_errno(what);
}

}  // namespace

Fd open_socket(const Peer& peer, int type, int protocol) {
  Fd socket(::socket(AF_INET, type | SOCK_CLOEXEC, protocol));
  if (!socket || ::setsockopt(socket.get(), SOL_SOCKET, SO_BINDTODEVICE, peer.interface.c_str(),
                              static_cast<socklen_t>(peer.interface.size())) != 0) {
    throw_errno("cannot open a socket on " + peer.interface);
  }
  return socket;
}

void set_timeout(const Fd& socket, double seconds) {
  const long microseconds = std::lround(seconds * 1e6);
  const timeval time{microseconds / 1000000, microseconds % 1000000};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    ::setsockopt(socket.get(), SOL_SOCKET, option, &time, sizeof time);
  }
}

Fd connect_to(const Peer& peer, int type, double timeout, int protocol) {
  Fd socket = open_socket(peer, type, protocol);
  set_timeout(socket, timeout);
  sockaddr_in address{.sin_family = AF_INET,
                      .sin_port = htons(static_cast<std::uint16_t>(peer.port))};
  ::inet_pton(AF_INET, peer.address.c_str(), &address.sin_addr);
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw_socket_error("cannot connect");
  }
  return socket;
}

void send_all(const Fd& socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) throw_socket_error("cannot send to the server");
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

std::string receive_exactly(const Fd& socket, std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t have = 0; have < size;) {
    const ssize_t got = ::recv(socket.get(), &bytes[have], size - have, 0);
    if (got < 0) throw_socket_error("the server did not answer");
    if (got == 0) throw Error("the server closed the connection");
    have += static_cast<std::size_t>(got);
  }
  return bytes;
}

}  // namespace usbeth::client
