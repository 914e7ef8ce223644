// The runs whose client is our own: requests, and UDP in batches.
#include <fmt/core.h>

#include <algorithm>

#include "client/datagrams.hpp"
#include "rig/traffic.hpp"

namespace usbeth::rig {
namespace {

// No driver loses more of so few small packets.
constexpr double most_lost_pings = 0.01;

client::Requests requests_of(const Load& load) {
  using enum client::Requests::Kind;
  const auto kind = load.kind == Kind::echo                  ? echo
                    : load.reconnects                        ? connect
                    : load.kind == Kind::requests && load.tx ? store
                                                             : fetch;
  return {kind, load.connections.value(), load.payload.value()};
}

}  // namespace

RequestMeter::RequestMeter(const Trial& trial, std::optional<unsigned> cpu)
    : loop_({trial.server(), trial.options.port + memcached_port_offset, trial.interface()},
            requests_of(trial.step.load), cpu) {}

void RequestMeter::sample() {
  if (!opened_) {
    loop_.clear();
    opened_ = now();
  }
  answers_ = loop_.answers();
  seconds_ = now() - *opened_;
}

result::Requests RequestMeter::finish(result::Run& run) {
  // After a lost frame, one request can outlast a short window. It is then the slowest answer.
  constexpr double longest_answer_seconds = 20;
  wait_until(
      longest_answer_seconds,
      [this] {
        if (answers_.times_ns.empty()) sample();
        return !answers_.times_ns.empty() || answers_.lost != 0;
      },
      0.05);
  const result::Count answered = answers_.times_ns.count();
  if (answered == 0) throw Error("no request was answered within the window");
  run.round_trips = {.sent = answered + answers_.lost, .times_ns = answers_.times_ns};
  return {answered, seconds_};
}

void run_requests(const Trial& trial, result::Run& run) {
  const Load& load = trial.step.load;
  RequestMeter meter(trial, trial.step.placement.iperf_cpu);
  warm_up(trial);
  measure_window(trial, run, load.seconds, [&] { meter.sample(); });
  const auto [answered, seconds] = run.requests.emplace(meter.finish(run));
  (load.tx ? run.tx : run.rx) = {.bytes = answered * load.payload.value(), .seconds = seconds};
  const result::Count sent = run.round_trips.value().sent.value();
  if (sent - answered > scaled(sent, most_lost_pings)) {
    throw Skipped(
        fmt::format("the far end answered only {} of {} pings, as macOS and BSD do when "
                    "they limit the rate; try --workload request-parallel",
                    answered, sent));
  }
}

void run_datagrams(const Trial& trial, result::Run& run) {
  const Load& load = trial.step.load;
  const client::Datagrams datagrams{load.tx, load.payload.value(), load.mbit.value() * 1e6,
                                    load.udp_offload};
  std::optional<client::DatagramFlow> flow;
  try {
    flow.emplace(client::Peer{trial.server(), trial.options.port, trial.interface()}, datagrams,
                 load.warm_up + load.seconds, trial.step.placement.iperf_cpu);
  } catch (const Error& error) {
    throw FalseStart(error.what());
  }
  warm_up(trial);
  std::vector<std::pair<double, client::DatagramCount>> samples;
  measure_window(trial, run, load.seconds, [&] { samples.emplace_back(now(), flow->received()); });
  const auto [at_server, whole_seconds] = flow->finish();

  const auto& [opened, before] = samples.front();
  const auto& [closed, after] = samples.back();
  const double seconds = closed - opened;
  result::Count received = after.received - before.received;
  result::Count offered = after.highest_number - before.highest_number;
  if (load.tx) {
    // The server tells only its totals, so the window gets its share of them.
    received = scaled(at_server.received, seconds / whole_seconds);
    offered = scaled(at_server.highest_number, seconds / whole_seconds);
  }
  if (received == 0) throw Error("no datagram was delivered within the window");
  offered = std::max(offered, received);
  result::Flow& counted = (load.tx ? run.tx : run.rx).emplace();
  counted = {.bytes = received * datagrams.payload_bytes,
             .seconds = seconds,
             .packets = received,
             .offered_bytes = offered * datagrams.payload_bytes,
             .offered_packets = offered};
  if (datagrams.bits_per_second > 0) counted.target_bits_per_second = datagrams.bits_per_second;
}

}  // namespace usbeth::rig
