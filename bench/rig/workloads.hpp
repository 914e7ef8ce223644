// The workloads and presets that can be named.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "result/result.hpp"
#include "rig/options.hpp"

namespace usbeth::rig {

enum class Kind { tcp, udp, lossless, mirror, capture, route, idle, requests, echo, datagrams };
// The way from the client to the adapter.
enum class Via { direct, tunnel, container };

// The most that one iperf3 test can have.
inline constexpr unsigned streams_per_server = 128;
// From the first iperf3 server's port.
inline constexpr unsigned memcached_port_offset = 2;

// The traffic of one run. A parameter that is unset does not apply to the workload.
struct Load {
  std::string_view name;
  Kind kind = Kind::tcp;
  bool tx = false;
  bool rx = false;
  bool ipv6 = false;
  bool ping = false;
  bool neighbour = false;  // the user's command runs beside it
  bool nat = false;
  bool reconnects = false;   // each request has a connection of its own
  bool udp_offload = false;  // GSO or GRO, on the socket
  Via via = Via::direct;
  std::string_view qdisc;  // for both interfaces of a router
  std::optional<unsigned> streams;
  std::optional<unsigned> connections;  // requests that are under way at once
  std::optional<unsigned> payload;
  std::optional<unsigned>
      mbit;                  // UDP's offer, a search's top, a throttle or an upload; 0: no limit
  bool per_gigabit = false;  // `mbit` is for a link of 1000, and is to follow the link's speed
  std::optional<unsigned> pps;
  std::string_view series;  // its own sweep, as NAME=V1,V2
  double seconds = 0;       // 0 leaves it to the preset
  double warm_up = 0;
  double board_seconds = 0;  // a window for the lab's board, if the usual one is too long

  // iperf3 and trafgen time the others themselves, in whole seconds.
  bool timed_by_rig() const { return kind == Kind::tcp || kind == Kind::idle || by_own_client(); }
  bool by_own_client() const {
    return kind == Kind::requests || kind == Kind::echo || kind == Kind::datagrams;
  }
  bool of_raw_frames() const { return kind == Kind::mirror || kind == Kind::capture; }
  // A program other than iperf3's server must run there.
  bool needs_far_end() const { return of_raw_frames() || kind == Kind::route; }
};

std::span<const Load> workloads();
// What a result calls the load's `mbit`.
std::string_view mbit_name(const Load& load);
result::Workload describe(const Load& load);

struct Preset {
  std::string_view name;
  std::string_view drivers;
  std::string_view workloads;
  unsigned repeats = 1;
  double seconds = 0;
  double warm_up = 0;
  std::string_view settings;  // NAME=VALUE,...
  bool zero_copy = false;
  bool trace = true;
};

std::span<const Preset> presets();

template <typename Entry>
Strings names_of(std::span<const Entry> table) {
  Strings names;
  for (const Entry& entry : table) names.emplace_back(entry.name);
  return names;
}

}  // namespace usbeth::rig
