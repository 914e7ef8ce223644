// The kernel's counters for the TCP connections of an iperf3 client.
//
// They can be read at the same instant as the machine's counters, on this machine's clock, and
// mean the same whatever the versions of client and server.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace usbeth::rig {

struct TcpStream {
  std::uint64_t bytes_acknowledged = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t retransmits = 0;
  std::uint32_t segment_bytes = 0;  // the most that both ends allow
};

// By socket inode.
using TcpStreams = std::map<std::uint64_t, TcpStream>;

// Whether a connection that was bound to the interface has been closed, and its peer has not yet
// acknowledged that.
bool has_closing_connections(const std::string& interface, bool ipv6);

// Reads the streams that the process has open now, and leaves out any that close later. Its first
// socket, iperf3's control connection, is no stream. Finding them takes milliseconds of a small
// board's time, and reading them next to none.
std::function<TcpStreams()> find_tcp_streams(pid_t process, bool ipv6, unsigned server_port);

struct TimedStreams {
  TcpStreams streams;
  double at = 0;
};

// On a full core this process can be held up while it reads, and the counts would then get the
// wrong time. So a reading that takes longer than `tolerance` is repeated a few times, and the
// quickest counts.
TimedStreams read_at_one_time(const std::function<TcpStreams()>& read,
                              const std::function<double()>& now, double tolerance);

}  // namespace usbeth::rig
