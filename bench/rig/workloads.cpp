#include "rig/workloads.hpp"

#include <array>

namespace usbeth::rig {
namespace {

using enum Kind;

constexpr unsigned full_payload = 1472;  // fills a frame at MTU 1500
constexpr unsigned mirrored_frame = 60;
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
    {.name = "udp-tx", .kind = udp, .tx = true, .payload = full_payload, .mbit = 0, .series = offers},
    {.name = "udp-rx", .kind = udp, .rx = true, .payload = full_payload, .mbit = 0, .series = offers},
    {.name = "storm-tx", .kind = udp, .tx = true, .payload = 64, .mbit = 0},
    {.name = "storm-rx", .kind = udp, .rx = true, .payload = 64, .mbit = 0},
    {.name = "lossless-tx", .kind = lossless, .tx = true, .payload = full_payload, .mbit = 0},
    {.name = "lossless-rx", .kind = lossless, .rx = true, .payload = full_payload, .mbit = 0},
    {.name = "rtt-idle", .kind = idle, .ping = true},
    {.name = "rtt-load", .tx = true, .rx = true, .ping = true, .streams = 10},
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

constexpr auto all_drivers = std::to_array<Driver>({
    {.name = "kernel"},
    {.name = "kernel-tuned", .tuned = true},
    {.name = "kernel-no-tso", .no_tso = true},
    {.name = "usbeth", .usbeth = true},
    {.name = "usbeth-single", .usbeth = true, .one_frame = true},
});

constexpr auto all_presets = std::to_array<Preset>({
    {"default", "kernel,usbeth", "tcp-tx,tcp-rx,tcp-duplex", 3, 3.5, 1},
    {"quick", "kernel,usbeth", "tcp-tx,tcp-rx", 1, 1.5, 1},
    {"articles", "all", "tcp-tx,tcp-rx,tcp-duplex,tcp-throttled", 5, 60, 5, "streams=10,clock=max",
     true},
    {"everything", "all", "all", 5, 60, 5, "clock=max"},
});

}  // namespace

std::span<const Load> workloads() { return all_workloads; }
std::span<const Driver> drivers() { return all_drivers; }
std::span<const Preset> presets() { return all_presets; }

std::string_view mbit_name(const Load& load) {
  if (load.kind == tcp) return "throttle-mbit";
  if (load.kind == route) return "upload-mbit";
  return load.kind == udp ? "offered-mbit" : "top-mbit";
}

result::Workload describe(const Load& load) {
  const bool over_tcp = load.kind == tcp || load.kind == route;
  return {.name = std::string(load.name),
          .protocol = over_tcp               ? "tcp"
                      : load.of_raw_frames() ? "ethernet"
                      : load.kind == idle    ? "icmp"
                                             : "udp",
          .ipv6 = load.ipv6,
          .streams = load.streams,
          .payload_bytes = load.of_raw_frames() ? mirrored_frame : load.payload,
          .seconds = load.seconds,
          .warm_up_seconds = load.warm_up};
}

}  // namespace usbeth::rig
