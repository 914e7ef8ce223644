// Two hosts that talk through this machine.
#include "result/iperf3.hpp"
#include "rig/clients.hpp"
#include "rig/far_programs.hpp"
#include "rig/path.hpp"

namespace usbeth::rig {
namespace {

// More than the opening of an iperf3 test.
constexpr result::Count least_routed_bytes = 64 << 10;
// Of the link's speed, as routers set it, so that the queue builds up in cake.
constexpr double shaped_share = 0.9;

result::Flow flow_at_interface(const result::Window& window, const result::Traffic& traffic) {
  return {.bytes = traffic.bytes.value_or(0), .seconds = window.seconds};
}

}  // namespace

void run_route(const Trial& trial, result::Run& run) {
  const Load& load = trial.step.load;
  const Strings interfaces{trial.subject.ip_interface(), interface_toward(trial.subject.route_to)};
  require(tune::enable_forwarding(trial.journal, interfaces));
  for (const auto& interface : interfaces) {
    if (load.qdisc == "cake") {
      require(tune::shape_with_cake(trial.journal, interface, shaped_share * trial.link_mbit));
    } else if (!load.qdisc.empty()) {
      require(tune::set_root_qdisc(trial.journal, interface, std::string(load.qdisc)));
    }
  }
  if (load.nat) {
    require(tune::set(trial.journal,
                      undo::Masquerade{trial.subject.server, trial.subject.route_to, true}));
  }
  // The prefix takes a while to start ping, whose end must still meet the load.
  const double seconds = load.seconds + (load.ping ? 1 : 0);

  std::vector<Argv> commands{iperf3_client(trial.subject.route_to, trial.options.port)};
  append(commands.back(), tcp_options(load, load.warm_up, seconds, 0));
  commands.back().emplace_back("-R");
  if (load.rx) {
    commands.push_back(iperf3_client(trial.subject.route_to, trial.options.port + 1));
    append(commands.back(), tcp_options(load, load.warm_up, seconds, *load.mbit));
  }
  for (Argv& command : commands) {
    if (trial.far == nullptr) std::erase(command, "-J");
  }
  const auto bytes = [&] { return interface_counter(trial.subject.interface, "tx_bytes"); };
  const result::Count before = bytes();
  FarPrograms clients(trial, commands);
  clients.await_traffic(bytes, before, least_routed_bytes);
  pause(load.warm_up);
  std::optional<Child> ping;
  if (load.ping)
    ping.emplace(trial.far->command(ping_client(trial.subject.route_to, "", pings_in(load))));
  measure_window(trial, run, load.seconds);
  if (ping) finish_ping(*ping, trial, run);
  clients.await_end(bytes, least_routed_bytes);

  if (trial.far == nullptr) {
    run.workload.parameters["counted"] = "with-headers";
    run.tx = flow_at_interface(*run.window, run.window->tx);
    if (load.rx) run.rx = flow_at_interface(*run.window, run.window->rx);
    return;
  }
  for (const Child& client : clients.children) {
    const auto output = result::read_iperf3(client.output());
    const std::string failure = "at the far end, " + iperf3_failure(client);
    if (output.workload.protocol.empty()) throw FalseStart(failure);
    if (!output.failure.empty()) throw Error(failure);
    if (output.from_server) run.tx = output.from_server;
    if (output.to_server) run.rx = output.to_server;
  }
}

}  // namespace usbeth::rig
