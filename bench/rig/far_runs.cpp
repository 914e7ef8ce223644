// Traffic that the far end makes: mirrored frames, and routing through this machine. Without a
// prefix the user types the commands, and only what the interface counts is known.
#include <fmt/core.h>
#include <net/if.h>
#include <sys/socket.h>

#include <cmath>
#include <list>

#include "result/iperf3.hpp"
#include "rig/clients.hpp"
#include "rig/path.hpp"
#include "rig/text.hpp"
#include "rig/traffic.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

constexpr double far_patience = 30;
constexpr result::Count mirrored_bytes = 60;
// More than the chatter of an idle network, or the opening of an iperf3 test.
constexpr result::Count least_frames = 50;
constexpr result::Count least_routed_bytes = 64 << 10;

// Programs at the far end, started by the prefix or by the user.
class FarPrograms {
 public:
  FarPrograms(const Trial& trial, const std::vector<Argv>& commands) : trial_(trial) {
    std::string typed;
    for (const Argv& command : commands) {
      if (trial.far != nullptr) children.emplace_back(trial.far->command(command));
      typed += (typed.empty() ? "" : " & ") + join_quoted(command);
    }
    if (trial.far == nullptr) {
      log::info(fmt::format("Type this at the far end, within {}:\n  {}",
                            describe_seconds(trial.patience), typed));
    }
  }

  // Until `count` has risen by `least`; for a user's command, within a second.
  void await_traffic(const std::function<result::Count()>& count, result::Count before,
                     result::Count least) {
    double since = now();
    const auto flowing = [&] {
      const result::Count counted = count();
      if (counted - before >= least) return true;
      for (Child& child : children) {
        if (!child.running()) throw FalseStart("at the far end, " + error_of(child));
      }
      if (children.empty() && now() - since > 1) {
        before = counted;
        since = now();
      }
      return false;
    };
    if (wait_until(children.empty() ? trial_.patience : far_patience, flowing, 0.01)) return;
    if (!children.empty())
      throw Error("the far end's traffic did not reach " + trial_.subject.interface);
    throw UnmetNeed(
        Need::typing,
        "no traffic came from the far end; type the commands that are shown, or give a prefix such "
        "as --far 'ssh HOST'");
  }

  // So that a user's traffic is not taken for the next run's.
  void await_end(const std::function<result::Count()>& count, result::Count least) {
    for (Child& child : children) {
      if (!child.wait(far_patience)) throw Error("the far end's program did not end");
    }
    for (const double end = now() + far_patience; children.empty() && now() < end;) {
      const result::Count before = count();
      pause(1.2);
      if (count() - before < least) return;
    }
  }

  std::list<Child> children;

 private:
  std::string error_of(const Child& child) const {
    const std::string failure =
        trial_.step.load.kind == Kind::route ? iperf3_failure(child) : child.last_error();
    return failure.empty() ? "the traffic went by another way than " + trial_.subject.interface : failure;
  }

  const Trial& trial_;
};

result::Flow flow_at_interface(const result::Window& window, const result::Traffic& traffic) {
  return {.bytes = traffic.bytes.value_or(0), .seconds = window.seconds};
}

}  // namespace

void run_mirror(const Trial& trial, result::Run& run) {
  const Load& load = trial.step.load;
  require(tune::set(trial.journal, undo::LinkFlag{trial.interface, IFF_PROMISC, true}));
  const host::CommandPrefix* far = trial.far;
  const std::string far_interface =
      far != nullptr ? interface_toward(address_of(trial.subject.ip_interface(), AF_INET), far)
                     : "INTERFACE";
  if (far_interface.empty())
    throw Skipped("the far end's `ip route get` names no interface toward this one");
  const auto pauses = [&] {
    return read_pause_frames_received(
        far != nullptr ? output_if_any(far->command({"ethtool", "-S", far_interface})) : "");
  };
  const auto frames = [&] { return interface_counter(trial.interface, "rx_packets"); };

  const auto pauses_before = pauses();
  const result::Count before = frames();
  const result::Count least = std::min<result::Count>(least_frames, *load.pps);
  const auto seconds = static_cast<unsigned>(load.warm_up + load.seconds) + 1;
  FarPrograms sender(trial, {trafgen_command(far_interface, *load.pps, seconds)});
  sender.await_traffic(frames, before, least);
  // trafgen sends each second's frames in one burst, so the window's ends fall between two.
  pause(load.warm_up + 0.5);
  measure_window(trial, run, load.seconds);
  sender.await_end(frames, least);

  result::Window& window = run.window.value();
  const result::Count delivered = window.rx.packets.value_or(0);
  run.rx = {.bytes = delivered * mirrored_bytes, .seconds = window.seconds, .packets = delivered};
  if (far == nullptr) return;
  const Child& trafgen = sender.children.front();
  const auto offered = read_trafgen(trafgen.output());
  if (!offered) throw Error("at the far end, trafgen failed: " + trafgen.last_error());
  // It tells only its total, so the window gets the share that was lost over the whole run.
  const double offered_per_delivered =
      std::max(1.0, static_cast<double>(*offered) / static_cast<double>(frames() - before));
  run.rx->offered_packets = static_cast<result::Count>(
      std::llround(static_cast<double>(delivered) * offered_per_delivered));
  run.rx->offered_bytes = *run.rx->offered_packets * mirrored_bytes;
  const auto pauses_after = pauses();
  if (!window.tx.pause_frames && pauses_before && pauses_after >= pauses_before) {
    window.tx.pause_frames = *pauses_after - *pauses_before;
  }
}

void run_route(const Trial& trial, result::Run& run) {
  const Load& load = trial.step.load;
  const Strings interfaces{trial.subject.ip_interface(), interface_toward(trial.subject.route_to)};
  require(tune::enable_forwarding(trial.journal, interfaces));
  for (const auto& interface : interfaces) {
    if (load.sfq) require(tune::set_root_qdisc(trial.journal, interface, "sfq"));
  }

  std::vector<Argv> commands{iperf3_client(trial.subject.route_to, trial.port)};
  append(commands.back(), tcp_options(load, load.warm_up, load.seconds, 0));
  commands.back().emplace_back("-R");
  if (load.rx) {
    commands.push_back(iperf3_client(trial.subject.route_to, trial.port + 1));
    append(commands.back(), tcp_options(load, load.warm_up, load.seconds, *load.mbit));
  }
  for (Argv& command : commands) {
    if (trial.far == nullptr) std::erase(command, "-J");
  }
  const auto bytes = [&] { return interface_counter(trial.interface, "tx_bytes"); };
  const result::Count before = bytes();
  FarPrograms clients(trial, commands);
  clients.await_traffic(bytes, before, least_routed_bytes);
  pause(load.warm_up);
  measure_window(trial, run, load.seconds);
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
