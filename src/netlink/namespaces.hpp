// Other network namespaces.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "usbeth/fd.hpp"

namespace usbeth::netlink {

// Tells this thread's network namespace from every other that exists.
std::uint64_t this_network_namespace();

// A path to each namespace that has a process or a name, this one included.
std::vector<std::string> list_network_namespaces();

// A routing netlink socket in that namespace, or none if this process may not enter it.
Fd open_socket_in(const Fd& network_namespace);

// This thread's.
Fd open_network_namespace();

// An empty one, which lasts as long as it is used. Closed without CAP_SYS_ADMIN.
Fd make_network_namespace();

// An empty namespace that lasts as long as this process.
struct ScratchNamespace {
  Fd handle;
  Fd socket;  // routing netlink
};
// The first call makes it, which takes CAP_SYS_ADMIN. Null if that failed.
const ScratchNamespace* scratch_namespace();

}  // namespace usbeth::netlink
