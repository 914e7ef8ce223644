#include "rig/traffic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "host/system_files.hpp"
#include "result/metrics.hpp"
#include "rig/clients.hpp"
#include "rig/instruction_meter.hpp"
#include "rig/off_the_interrupt.hpp"
#include "rig/options.hpp"
#include "rig/tcp_streams.hpp"
#include "rig/tracer.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

constexpr unsigned most_attempts = 4;
// Some drivers refresh their counters only every two seconds.
constexpr double counter_lag = 3;
constexpr double closing_seconds = 10;

void send_traffic(const Trial& trial, result::Run& run) {
  switch (trial.step.load.kind) {
    case Kind::tcp:
      return (trial.step.load.neighbour ? run_beside_neighbour : run_tcp)(trial, run);
    case Kind::udp:
      return run_udp(trial, run);
    case Kind::lossless:
      return run_lossless(trial, run);
    case Kind::mirror:
      return run_mirror(trial, run);
    case Kind::capture:
      return run_capture(trial, run);
    case Kind::route:
      return run_route(trial, run);
    case Kind::idle:
      return run_idle(trial, run);
    case Kind::requests:
    case Kind::echo:
      return run_requests(trial, run);
    case Kind::datagrams:
      return run_datagrams(trial, run);
  }
}

void require_crossed(const Trial& trial, const std::string& way, result::Count before,
                     result::Count least) {
  result::Count counted = 0;
  const auto enough = [&] {
    counted = interface_counter(trial.subject.interface, way + "_bytes") - before;
    return counted >= least;
  };
  if (wait_until(counter_lag, enough, 0.2)) return;
  throw Error(fmt::format("the traffic went by another way: {} {} {} bytes, of at least {}",
                          trial.subject.interface, way == "tx" ? "sent" : "received", counted,
                          least));
}

// A server that does not hear that its client has gone stays busy, an old one for good. The news
// would be lost with the interface, so even an interrupted run waits for it to arrive.
void let_connections_close(const Trial& trial) {
  try {
    const Container::Inside inside(trial.container);
    const double end = now() + closing_seconds;
    while (has_closing_connections(trial.interface(), trial.step.load.ipv6) && now() < end) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  } catch (const Error& error) {
    log::debug(error.what());
  }
}

void run_once(Trial trial, result::Run& run) {
  std::optional<Tracer> tracer;
  try {
    if (trial.step.traced) trial.tracer = &tracer.emplace(trial.subject.interface);
  } catch (const Error& error) {
    throw UnmetNeed(Need::tracing, error.what());
  }
  std::optional<Container> container;
  if (const Via via = trial.step.load.via; via != Via::direct) {
    trial.container = &container.emplace(via, trial.subject, trial.journal);
  }
  const result::Count sent = interface_counter(trial.subject.interface, "tx_bytes");
  const result::Count received = interface_counter(trial.subject.interface, "rx_bytes");
  try {
    const board::SpeedGuard fixed_speed(trial.board, true);
    send_traffic(trial, run);
    if (trial.step.load.kind != Kind::lossless) profile_window(trial, run);
  } catch (...) {
    let_connections_close(trial);
    throw;
  }
  let_connections_close(trial);
  if (tracer) run.trace = tracer->finish();
  if (trial.step.runs_usbeth_capture()) return;  // there was no interface
  // Acknowledgements have to cross it too.
  const result::Count replies = trial.step.load.of_raw_frames() ? 0 : 1;
  require_crossed(trial, "tx", sent, run.tx ? run.tx->bytes : replies);
  require_crossed(trial, "rx", received, run.rx ? run.rx->bytes : replies);
}

}  // namespace

void require(const tune::Outcome& outcome) {
  if (!outcome.applied())
    throw Skipped(fmt::format("cannot set {}: {}", outcome.what, outcome.refusal));
}

result::Count interface_counter(const std::string& interface, const std::string& name) {
  const auto count = host::SystemFiles().read_number(
      fmt::format("/sys/class/net/{}/statistics/{}", interface, name));
  if (!count) throw Error(interface + " has gone");
  return *count;
}

void run_traffic(const Trial& trial, result::Run& run) {
  const result::Run blank = run;
  for (unsigned attempt = 1;; ++attempt) {
    try {
      return run_once(trial, run);
    } catch (const FalseStart& error) {
      if (attempt == most_attempts) throw;
      log::debug(fmt::format("trying again: {}", error.what()));
    }
    run = blank;
    pause(0.3 * attempt * attempt);
  }
}

void profile_window(const Trial& trial, const result::Run& run) {
  if (trial.board == nullptr || trial.step.traced) return;
  const double bytes = result::bytes_within(run, run.window.value().cpus.at(0).total_seconds);
  trial.board->keep_window(
      fmt::format("{} {}, run {}", trial.subject.interface, describe(trial.step), run.repeat + 1),
      static_cast<result::Count>(bytes));
}

void warm_up(const Trial& trial) {
  const OffTheInterrupt placed(trial.meter->target());
  pause(trial.step.load.warm_up);
}

result::Count scaled(result::Count count, double factor) {
  return static_cast<result::Count>(std::llround(static_cast<double>(count) * factor));
}

void measure_window(const Trial& trial, result::Run& run, double seconds,
                    const std::function<void()>& sample) {
  observe::Meter& meter = *trial.meter;
  const OffTheInterrupt placed(meter.target());
  run.health.clear();
  trial.around_window();
  const observe::Sample start = meter.start();
  sample();
  const double opened = now();
  log::debug("the window is open");
  std::optional<InstructionMeter> instructions;
  if (trial.board != nullptr) instructions.emplace(*trial.board);
  if (trial.tracer != nullptr) trial.tracer->start();
  // Enough for a curve, and few enough not to add to the load.
  const double interval = std::clamp(seconds / 20, 0.1, 1.0);
  const long parts = trial.step.traced ? 1 : std::max(1L, std::lround(seconds / interval));
  const double length = seconds / static_cast<double>(parts);
  for (long part = 1; part <= parts; ++part) {
    const double end = opened + length * static_cast<double>(part);
    // Halfway, so that it delays neither end of the window.
    pause(end - length / 2 - now());
    if (run.health.empty() || now() - opened > run.health.back().at + 0.9) {
      run.health.push_back(meter.sample_health(now() - opened));
    }
    pause(end - now());
    if (part < parts) sample();
  }
  if (trial.tracer != nullptr) trial.tracer->stop();
  if (instructions) instructions->stop();
  // First, as the meter ends by asking the chip, which can hold up the traffic.
  sample();
  run.window = meter.window(start, meter.stop());
  if (instructions) instructions->fill(*run.window);
  trial.around_window();
}

unsigned pings_in(const Load& load) {
  return static_cast<unsigned>(std::ceil(load.seconds / ping_interval));
}

// On SIGINT ping prints its totals, and counts what is still on its way as lost.
void finish_ping(Child& ping, const Trial& trial, result::Run& run) {
  ping.wait(trial.step.load.seconds + 5);
  ping.stop(SIGINT);
  run.round_trips = read_ping(ping.output());
  if (!run.round_trips->samples_ms.empty()) return;
  throw Error(run.round_trips->sent ? "no ping was answered" : "ping: " + ping.last_error());
}

}  // namespace usbeth::rig
