// Pieces of the packet path, timed alone. Those that make a TAP need a network namespace of their
// own, so run it through scripts/figures.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include "engine/probes.hpp"
#include "net/checksum.hpp"
#include "net/send_queue.hpp"
#include "netlink/tap.hpp"
#include "packets/packets.hpp"
#include "tap/tap_port.hpp"

namespace usbeth {
namespace {

using packets::Frame;

constexpr std::size_t frames_per_round = 10240;
constexpr std::size_t frames_per_urb = 320;

// Sixty bytes each, taking the flows in turn.
template <typename Make>
std::vector<Frame> short_datagrams(std::int64_t flows, Make make) {
  std::vector<Frame> frames;
  frames.reserve(frames_per_round);
  for (std::size_t i = 0; i < frames_per_round; ++i) {
    const auto each = static_cast<std::size_t>(flows);
    frames.push_back(make(packets::Spec{.udp = true,
                                        .id = static_cast<std::uint16_t>(i / each),
                                        .port = static_cast<std::uint16_t>(1024 + i % each),
                                        .payload = 18}));
  }
  return frames;
}

Frame as_from_tap(const packets::Spec& spec) { return packets::tap_packet(spec); }

struct UpTap : netlink::Tap {
  UpTap() : Tap("micro0", {.virtio_header = true}) { change({.up = true}); }
};

template <typename Round>
void run_rounds(benchmark::State& state, Round round) {
  while (state.KeepRunningBatch(frames_per_round)) round();
}

void plain_write_loop(benchmark::State& state) {
  const UpTap tap;
  const auto frames = short_datagrams(10000, [](const packets::Spec& spec) {
    return packets::tap_packet(packets::frame_of(spec));
  });
  run_rounds(state, [&] {
    for (const Frame& frame : frames) {
      if (::write(tap.fd(), frame.data(), frame.size()) < 0) state.SkipWithError("write failed");
    }
  });
}

// Arguments: flows, and whether to use io_uring.
void receive_to_tap(benchmark::State& state) {
  const UpTap tap;
  tap::TapPort port(tap.fd(), {.io_uring = state.range(1) != 0});
  const auto frames = short_datagrams(state.range(0), packets::frame_of);
  std::vector<RxFrame> received;
  received.reserve(frames.size());
  for (const Frame& frame : frames) received.push_back({frame, true});
  run_rounds(state, [&] {
    for (std::size_t at = 0; at < received.size(); at += frames_per_urb) {
      port.write(std::span(received).subspan(at, frames_per_urb));
      port.flush();
    }
  });
  if (port.counters().down + port.counters().refused != 0) state.SkipWithError("frames were lost");
}

// Argument: flows.
void fair_queue(benchmark::State& state) {
  net::SendQueue queue(1);
  auto frames = short_datagrams(state.range(0), as_from_tap);
  run_rounds(state, [&] {
    for (std::size_t at = 0; at < frames.size(); at += frames_per_urb) {
      for (Frame& frame : std::span(frames).subspan(at, frames_per_urb)) queue.admit(frame, {});
      while (queue.front({}) != nullptr) queue.consume(1);
    }
  });
}

// Every probe once, which is what the shortest pass of the packet path pays.
void probes_off(benchmark::State& state) {
  engine::Probes probes;
  while (state.KeepRunning()) {
    for (std::size_t phase = 0; phase < engine::phase_names.size(); ++phase) {
      const engine::Probe probe(probes, static_cast<engine::Phase>(phase));
      benchmark::DoNotOptimize(probes);
    }
  }
}

void checksum(benchmark::State& state) {
  const Frame frame = packets::raw_frame(1500);
  while (state.KeepRunning()) benchmark::DoNotOptimize(net::sum_of(frame));
}

BENCHMARK(plain_write_loop);
BENCHMARK(receive_to_tap)->Args({10000, 1})->Args({10000, 0});
BENCHMARK(fair_queue)->Arg(10)->Arg(10000);
BENCHMARK(probes_off);
BENCHMARK(checksum);

}  // namespace
}  // namespace usbeth
