#pragma once

#include <string>

#include "usbeth/fd.hpp"

namespace usbeth::client {

// A server, and the only interface by which to reach it.
struct Peer {
  std::string address;  // IPv4
  unsigned port = 0;
  std::string interface;
};

// Bound to the interface. Throws Error.
Fd open_socket(const Peer& peer, int type, int protocol = 0);
// The same, and connected. It blocks, but no call on it waits longer than `timeout` seconds.
Fd connect_to(const Peer& peer, int type, double timeout, int protocol = 0);
void set_timeout(const Fd& socket, double seconds);

// These two throw Error, also if the server closes the connection.
void send_all(const Fd& socket, std::string_view bytes);
std::string receive_exactly(const Fd& socket, std::size_t size);

}  // namespace usbeth::client
