// The sockets that processes have open. Seeing and copying another's takes the right to trace it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "usbeth/fd.hpp"

namespace usbeth::host {

struct OpenSocket {
  pid_t process = 0;
  int fd = 0;
  std::uint64_t inode = 0;
};

// In the order of their descriptors.
std::vector<OpenSocket> sockets_of(pid_t process);
// Those of every other process, by inode. One that is shared is listed for the first that has it.
std::map<std::uint64_t, OpenSocket> list_open_sockets();

// The kernel's name, such as "UDPv6" or "PACKET".
std::string protocol_of(const OpenSocket& socket);

// These need Linux 5.6. On failure they give none, and set errno.
Fd copy_descriptor(pid_t process, int fd);
// Close it soon, or the socket outlives its program.
Fd copy_of(const OpenSocket& socket);

}  // namespace usbeth::host
