// UDP at a set rate, and the search for the highest rate without loss.
//
// Only iperf3 knows what its server received, and only over a whole test. So the window is a whole
// test, and the warm-up is a separate test before it.
#include <fmt/core.h>

#include <cmath>

#include "host/open_sockets.hpp"
#include "result/iperf3.hpp"
#include "rig/clients.hpp"
#include "rig/traffic.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

constexpr double udp_timeout = 30;
// A server stops listening for a moment after each test.
constexpr double server_pause = 0.1;
// The headers of UDP, IPv4 and Ethernet, and the FCS, preamble and gap.
constexpr double udp_overhead = 66;

Child start_udp(const Trial& trial, double mbit, double seconds) {
  const Load& load = trial.step.load;
  Argv command = iperf3_client(trial.server(), trial.options.port, trial.subject.ip_interface());
  append(command, {"-u", "-b", std::to_string(std::llround(mbit * 1e6)), "-l",
                   std::to_string(*load.payload), "-t", std::to_string(std::lround(seconds))});
  if (load.rx) command.emplace_back("-R");
  return Child(command, trial.step.placement.iperf_cpu);
}

void await_stream(Child& client) {
  // An iperf3 client's second socket is its first stream.
  const auto begun = [&] { return !client.running() || host::sockets_of(client.pid()).size() > 1; };
  if (!wait_until(udp_timeout, begun, 0.005)) throw Error("iperf3 could not open its stream");
  if (client.running()) return;
  const std::string failure = iperf3_failure(client);
  throw FalseStart(failure.empty() ? "iperf3 ended before the window began" : failure);
}

result::Flow await_flow(Child& client, double seconds) {
  if (!client.wait(seconds + udp_timeout))
    throw Error("iperf3 did not end; the link may have stalled");
  const auto output = result::read_iperf3(client.output());
  // The one datagram with which iperf3 opens a stream can be lost like any other.
  if (output.workload.protocol.empty()) throw FalseStart(iperf3_failure(client));
  if (!output.failure.empty()) throw Error(iperf3_failure(client));
  return output.from_server ? *output.from_server : output.to_server.value();
}

const result::Flow& send_udp(const Trial& trial, result::Run& run, double mbit) {
  const Load& load = trial.step.load;
  Child client = start_udp(trial, mbit, load.seconds);
  await_stream(client);
  measure_window(trial, run, load.seconds);
  return (load.rx ? run.rx : run.tx).emplace(await_flow(client, 0));
}

void warm_up_udp(const Trial& trial, double mbit) {
  const double seconds = trial.step.load.warm_up;
  if (seconds == 0) return;
  Child client = start_udp(trial, mbit, seconds);
  await_flow(client, seconds);
  pause(server_pause);
}

}  // namespace

void run_udp(const Trial& trial, result::Run& run) {
  const Load& load = trial.step.load;
  if (trial.step.traced) {
    // A trace needs nothing from iperf3, and takes a while to start.
    Child client = start_udp(trial, *load.mbit, load.warm_up + load.seconds + udp_timeout);
    await_stream(client);
    pause(load.warm_up);
    measure_window(trial, run, load.seconds);
    if (!client.running()) throw FalseStart(iperf3_failure(client));
    return;
  }
  warm_up_udp(trial, *load.mbit);
  send_udp(trial, run, *load.mbit);
}

double search_rate(double top, const std::function<bool(double)>& holds) {
  double good = 0;
  double bad = top;
  double rate = top;
  for (unsigned trial = 0; trial < search_trials && good < top; ++trial) {
    (holds(rate) ? good : bad) = rate;
    rate = (good + bad) / 2;
  }
  return good;
}

void run_lossless(const Trial& trial, result::Run& run) {
  const Load& load = trial.step.load;
  const double top = load.mbit > 0U
                         ? *load.mbit
                         : trial.link_mbit * *load.payload / (*load.payload + udp_overhead);
  if (top == 0)
    throw Skipped("the link's speed is unknown; give the search a top with --set mbit=N");
  warm_up_udp(trial, top / 2);
  double last = 0;
  const double found = search_rate(top, [&](double mbit) {
    result::Run tried = run;
    const result::Flow& flow = send_udp(trial, tried, mbit);
    profile_window(trial, tried);
    const bool holds = flow.lost_packets == 0U && flow.bytes > 0;
    log::debug(fmt::format("{:.1f} Mbit/s: {} lost", mbit, flow.lost_packets.value_or(0)));
    if (holds) run = std::move(tried);
    last = mbit;
    pause(server_pause);
    return holds;
  });
  if (found == 0) {
    throw Error(fmt::format(
        "datagrams were lost even at {:.3g} Mbit/s; start lower with --set mbit=N", last));
  }
}

}  // namespace usbeth::rig
