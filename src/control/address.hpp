// A driver's control socket is abstract, and named after its TAP. Like that name it belongs to one
// network namespace, needs no privilege, and cannot be left behind by a crash.
//
// But any user can take an abstract name. So a driver that finds "usbeth/TAP" taken listens on
// "usbeth/TAP/RANDOM", and clients try each such name and check who answers.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string_view>

#include "usbeth/fd.hpp"

namespace usbeth::control {

inline constexpr std::string_view name_prefix = "usbeth/";
// A capture has no TAP, and goes by this and its port. No interface's name has a colon.
inline constexpr std::string_view capture_prefix = "capture:";

class Address {
 public:
  explicit Address(std::string_view name);  // without the prefix
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{};
  socklen_t size_;
};

// One message is one request or one reply, so neither side ever waits for the rest of one.
Fd open_socket(int flags);
// Who is at the other end. If that cannot be told, nobody.
ucred peer_of(int socket);

}  // namespace usbeth::control
