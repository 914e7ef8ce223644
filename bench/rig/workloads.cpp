#include "rig/workloads.hpp"

#include <array>

namespace usbeth::rig {
namespace {

using enum Kind;

constexpr unsigned full_payload = 1472;  // fills a frame at MTU 1500
constexpr unsigned mirrored_frame = 60;
constexpr unsigned quic_payload = 1252;
constexpr unsigned quic_mbit = 940;  // 99% of what a gigabit link carries of those
constexpr unsigned small_answer = 100;
constexpr unsigned large_answer = 65536;
constexpr double short_window = 0.3;
constexpr std::string_view stream_counts = "streams=1,4,8";
constexpr std::string_view offers = "mbit=100,250,500,750,950";
constexpr std::string_view frame_rates = "pps=1000,10000,1000000";
constexpr std::string_view uploads = "mbit=100,250,500,0";

// clang-format off
constexpr auto all_workloads = std::to_array<Load>({
    {.name = "tcp-tx", .tx = true, .streams = 4},
    {.name = "tcp-rx", .rx = true, .streams = 4},
    {.name = "tcp-duplex", .tx = true, .rx = true, .streams = 4},
    {.name = "tcp-throttled", .tx = true, .rx = true, .streams = 4, .mbit = 400},
    {.name = "tcp-streams-tx", .tx = true, .streams = 1, .series = stream_counts},
    {.name = "tcp-streams-rx", .rx = true, .streams = 1, .series = stream_counts},
    {.name = "tcp6-tx", .tx = true, .ipv6 = true, .streams = 4},
    {.name = "tcp6-rx", .rx = true, .ipv6 = true, .streams = 4},
    {.name = "udp-tx", .kind = udp, .tx = true, .payload = full_payload, .mbit = 0, .per_gigabit = true,
     .series = offers},
    {.name = "udp-rx", .kind = udp, .rx = true, .payload = full_payload, .mbit = 0, .per_gigabit = true,
     .series = offers},
    {.name = "storm-tx", .kind = udp, .tx = true, .payload = 64, .mbit = 0},
    {.name = "storm-rx", .kind = udp, .rx = true, .payload = 64, .mbit = 0},
    {.name = "lossless-tx", .kind = lossless, .tx = true, .payload = full_payload, .mbit = 0},
    {.name = "lossless-rx", .kind = lossless, .rx = true, .payload = full_payload, .mbit = 0},
    {.name = "rtt-idle", .kind = idle, .ping = true},
    {.name = "rtt-load", .tx = true, .rx = true, .ping = true, .streams = 10},
    {.name = "echo", .kind = echo, .rx = true, .connections = 32, .payload = small_answer,
     .board_seconds = short_window},
    {.name = "request", .kind = requests, .rx = true, .connections = 1, .payload = small_answer,
     .board_seconds = short_window},
    {.name = "request-parallel", .kind = requests, .rx = true, .connections = 32, .payload = small_answer,
     .board_seconds = short_window},
    {.name = "fetch", .kind = requests, .rx = true, .connections = 1, .payload = large_answer,
     .board_seconds = short_window},
    {.name = "fetch-parallel", .kind = requests, .rx = true, .connections = 4, .payload = large_answer,
     .board_seconds = short_window},
    {.name = "store", .kind = requests, .tx = true, .connections = 1, .payload = large_answer,
     .board_seconds = short_window},
    {.name = "connect", .kind = requests, .rx = true, .reconnects = true, .connections = 16, .payload = 20000,
     .board_seconds = short_window},
    {.name = "request-load", .tx = true, .rx = true, .streams = 10, .connections = 1, .payload = small_answer},
    {.name = "quic-rx", .kind = datagrams, .rx = true, .payload = quic_payload, .mbit = quic_mbit,
     .per_gigabit = true, .board_seconds = short_window},
    {.name = "quic-rx-gro", .kind = datagrams, .rx = true, .udp_offload = true, .payload = quic_payload,
     .mbit = quic_mbit, .per_gigabit = true, .board_seconds = short_window},
    {.name = "quic-tx", .kind = datagrams, .tx = true, .payload = quic_payload, .mbit = 0,
     .board_seconds = short_window},
    {.name = "quic-tx-gso", .kind = datagrams, .tx = true, .udp_offload = true, .payload = quic_payload,
     .mbit = 0, .board_seconds = short_window},
    {.name = "quic-tx-gso-paced", .kind = datagrams, .tx = true, .udp_offload = true, .payload = quic_payload,
     .mbit = quic_mbit, .per_gigabit = true, .board_seconds = short_window},
    {.name = "tunnel-tx", .tx = true, .via = Via::tunnel, .streams = 4},
    // With more streams, the untuned kernel's runs on the board scatter by a third.
    {.name = "tunnel-rx", .rx = true, .via = Via::tunnel, .streams = 1},
    {.name = "container-tx", .tx = true, .via = Via::container, .streams = 4},
    {.name = "many-streams-tx", .tx = true, .streams = 200},
    {.name = "neighbour-tx", .tx = true, .neighbour = true, .streams = 4},
    {.name = "neighbour-rx", .rx = true, .neighbour = true, .streams = 4},
    {.name = "mirror", .kind = mirror, .rx = true, .pps = 1000, .series = frame_rates},
    {.name = "capture", .kind = capture, .rx = true, .pps = 1000, .series = frame_rates},
    {.name = "route-down", .kind = route, .tx = true, .streams = 10},
    {.name = "route-down-sfq", .kind = route, .tx = true, .qdisc = "sfq", .streams = 10},
    {.name = "route", .kind = route, .tx = true, .rx = true, .streams = 10, .mbit = 0, .series = uploads},
    {.name = "route-sfq", .kind = route, .tx = true, .rx = true, .qdisc = "sfq", .streams = 10, .mbit = 0,
     .series = uploads},
    {.name = "route-nat", .kind = route, .tx = true, .rx = true, .nat = true, .streams = 10, .mbit = 0},
    {.name = "route-cake", .kind = route, .tx = true, .rx = true, .nat = true, .qdisc = "cake",
     .streams = 10, .mbit = 0},
    {.name = "route-rtt", .kind = route, .tx = true, .rx = true, .ping = true, .nat = true,
     .streams = 10, .mbit = 0},
    {.name = "route-cake-rtt", .kind = route, .tx = true, .rx = true, .ping = true, .nat = true,
     .qdisc = "cake", .streams = 10, .mbit = 0},
    {.name = "soak", .tx = true, .streams = 4, .seconds = 300},
});
// clang-format on

constexpr auto all_presets = std::to_array<Preset>({
    {"default", "kernel,kernel-tuned,usbeth", "tcp-tx,tcp-rx,tcp-duplex,echo", 3, 3.5, 1},
    {.name = "everyday",
     .drivers = "kernel,kernel-tuned,usbeth",
     .workloads = "request,request-parallel,fetch,fetch-parallel,store,connect,request-load,"
                  "quic-rx,quic-rx-gro,quic-tx,quic-tx-gso,quic-tx-gso-paced,"
                  "tunnel-tx,tunnel-rx,container-tx,many-streams-tx",
     .repeats = 3,
     .seconds = 3,
     .warm_up = 1,
     .trace = false},
    {"quick", "kernel,usbeth", "tcp-tx,tcp-rx", 1, 1.5, 1},
    {"articles", "all", "tcp-tx,tcp-rx,tcp-duplex,tcp-throttled", 5, 60, 5, "streams=10,clock=max",
     true},
    {"everything", "all", "all", 5, 60, 5, "clock=max"},
});

}  // namespace

std::span<const Load> workloads() { return all_workloads; }
std::span<const Preset> presets() { return all_presets; }

std::string_view mbit_name(const Load& load) {
  if (load.kind == tcp) return "throttle-mbit";
  if (load.kind == route) return "upload-mbit";
  return load.kind == udp || load.kind == datagrams ? "offered-mbit" : "top-mbit";
}

result::Workload describe(const Load& load) {
  const bool over_tcp = load.kind == tcp || load.kind == route || load.kind == requests;
  const bool of_pings = load.kind == idle || load.kind == echo;
  return {.name = std::string(load.name),
          .protocol = over_tcp               ? "tcp"
                      : load.of_raw_frames() ? "ethernet"
                      : of_pings             ? "icmp"
                                             : "udp",
          .ipv6 = load.ipv6,
          .streams = load.streams,
          .payload_bytes = load.of_raw_frames() ? mirrored_frame : load.payload,
          .seconds = load.seconds,
          .warm_up_seconds = load.warm_up};
}

}  // namespace usbeth::rig
