#include "control/address.hpp"

#include <cstddef>
#include <string>

#include "usbeth/error.hpp"

namespace usbeth::control {

Address::Address(std::string_view name) {
  address_.sun_family = AF_UNIX;
  const std::string whole = std::string(name_prefix).append(name);
  const std::size_t length = whole.copy(&address_.sun_path[1], sizeof address_.sun_path - 1);
  size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
}

Fd open_socket(int flags) {
  Fd socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0));
  if (!socket) throw_errno("cannot open a control socket");
  return socket;
}

ucred peer_of(int socket) {
  ucred peer{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

}  // namespace usbeth::control
