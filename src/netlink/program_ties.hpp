// How running programs are tied to an interface, and moving those ties to another.
//
// When an interface goes, the kernel unbinds packet sockets for good and forgets multicast groups,
// whatever comes in its place. So each socket is parked beforehand and mended afterwards, through a
// copy of its descriptor. That takes Linux 5.6 and the right to trace its program.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/strings.hpp"
#include "netlink/ip.hpp"
#include "netlink/link.hpp"

namespace usbeth::netlink {

struct SocketTie {
  enum class Kind {
    packet_binding,  // `number` is the protocol
    packet_group,    // `number` is a PACKET_MR_ type, and `data` any address
    ip_group,        // `number` is the option's level, and `data` a group_filter
    device_binding,  // SO_BINDTODEVICE
    notifications,   // `number` has the netlink groups, in which the program must not hear the gap
  };
  Kind kind = Kind::packet_binding;
  std::uint64_t inode = 0;
  std::string interface;
  int index = 0;  // that the interface had
  std::uint32_t number = 0;
  std::vector<std::uint8_t> data;
  bool shared =
      false;  // its program also serves other interfaces, so it cannot stay parked for long
  bool operator==(const SocketTie&) const = default;
};

struct ProgramTies {
  std::vector<SocketTie> sockets;
  std::vector<pid_t> paused;  // these would exit if they looked for the interface during the gap
  Strings out_of_reach;       // in words: the sockets that cannot be mended
};

// Changes nothing. Sockets that are bound to an index count only if that is to change.
ProgramTies find_program_ties(const std::vector<Link>& links, bool index_changes);

// For when the interfaces may be long in coming back.
void mend_shared(ProgramTies ties);

// Before the interfaces go, so that their programs notice nothing but silence.
void park(const ProgramTies& ties);
// Ties them to the interfaces that have these names now, whether or not they were parked. Returns a
// line for each failure. A socket that has been closed is none, nor is an interface that is absent.
Strings mend(const ProgramTies& ties, const InterfaceIndexes& indexes);

}  // namespace usbeth::netlink
