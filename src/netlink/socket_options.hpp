// What the two halves of program_ties.hpp share. Private to this folder.
#pragma once

#include <linux/if_packet.h>
#include <sys/socket.h>

#include <algorithm>

#include "usbeth/bytes.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::netlink {

// These two give zeros on failure.
inline int number_option(const Fd& socket, int level, int option) {
  int value = 0;
  socklen_t size = sizeof value;
  ::getsockopt(socket.get(), level, option, &value, &size);
  return value;
}

template <typename Address>
Address address_of(const Fd& socket) {
  Address address{};
  socklen_t size = sizeof address;
  ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return address;
}

template <typename Value>
bool set_option(const Fd& socket, int level, int option, const Value& value) {
  return ::setsockopt(socket.get(), level, option, &value, sizeof value) == 0;
}

inline bool change_packet_group(const Fd& socket, int option, int index, unsigned type,
                                Bytes address) {
  packet_mreq request{index, static_cast<unsigned short>(type)};
  address = address.first(std::min(address.size(), sizeof request.mr_address));
  request.mr_alen = static_cast<unsigned short>(address.size());
  std::ranges::copy(address, request.mr_address);
  return set_option(socket, SOL_PACKET, option, request);
}

}  // namespace usbeth::netlink
