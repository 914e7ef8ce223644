// The command lines of iperf3, ping and trafgen, and what they print.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "result/result.hpp"
#include "rig/options.hpp"
#include "rig/workloads.hpp"

namespace usbeth::rig {

// With JSON output. Given an interface, it can use no other; without, it suits iperf3 3.1 too.
Argv iperf3_client(const std::string& server, unsigned port, const std::string& interface = {});
// One direction of a TCP load. `mbit` is over all streams; 0 is no limit.
Argv tcp_options(const Load& load, double omit, double seconds, unsigned mbit);
// Why a client that has ended failed; empty if it did not.
std::string iperf3_failure(const Child& client);

struct Probe {
  std::string failure;
  std::string server_version;  // known only if the server runs with -J
};

// The shortest test that a server will serve. `command` is a client with probe_options().
Probe probe(const Argv& command);
Argv probe_options(bool udp);
// "3.12" from the first "iperf 3.12" in the text.
std::string iperf3_version_in(std::string_view text);

// An empty interface leaves the way to the routing table.
Argv ping_client(const std::string& server, const std::string& interface, unsigned count);
result::RoundTrips read_ping(std::string_view output);
// Below this iputils spins between pings.
inline constexpr double ping_interval = 0.02;

// Frames of 60 bytes, for a MAC address that nobody has, for that many seconds.
Argv trafgen_command(const std::string& interface, unsigned per_second, unsigned seconds);
std::optional<result::Count> read_trafgen(std::string_view output);

// From the output of `ethtool -S`, where the driver counts them.
std::optional<result::Count> read_pause_frames_received(std::string_view statistics);

}  // namespace usbeth::rig
