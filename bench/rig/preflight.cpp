#include "rig/preflight.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include "client/closed_loop.hpp"
#include "drivers/families.hpp"
#include "host/fields.hpp"
#include "netlink/link.hpp"
#include "rig/clients.hpp"
#include "rig/container.hpp"
#include "rig/driving.hpp"
#include "rig/path.hpp"
#include "rig/text.hpp"
#include "takeover/inspection.hpp"
#include "tune/tuning.hpp"
#include "usb/selection.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

// A switch that runs spanning tree blocks a port for 30 s after its link comes up.
constexpr double server_patience = 45;
constexpr double ping_patience = 2;
constexpr const char* no_ipv4_server = "the server has no IPv4 address; give one with --server";

bool answers_ping(const std::string& server, const std::string& interface) {
  Child ping(ping_client(server, interface, 1));
  return ping.wait(server_patience) && ping.succeeded();
}

// It exits with 1 after printing its version.
bool has_trafgen(const host::CommandPrefix& far) {
  Child trafgen(far.command({"trafgen", "--version"}));
  trafgen.wait(server_patience);
  return trafgen.output().find("netsniff-ng") != std::string::npos;
}

Argv probe_command(const std::string& server, unsigned port, const std::string& interface,
                   bool udp = false) {
  Argv command = iperf3_client(server, port, interface);
  append(command, probe_options(udp));
  return command;
}

}  // namespace

std::string check_local_iperf3() {
  std::string version = iperf3_version_in(output_if_any({"iperf3", "--version"}));
  if (version.empty())
    throw Error("iperf3 is missing; install it, such as with `apt install iperf3`");
  const Strings parts = split(version, '.');
  if (parts.size() < 2 || host::number_in(parts[1]) < 12U) {
    throw Error(
        fmt::format("iperf3 {} cannot keep a test to one interface; install 3.12 or later here "
                    "(the server may be older)",
                    version));
  }
  return version;
}

std::string Preflight::driver_obstacle(const Step& step) {
  if (const auto* named = step.driver.named; named != nullptr && !subject_.driven) {
    if (!unfit_.contains(named)) rule_out(*named, switch_obstacle(subject_, *named, options_));
    return unfit_.at(named);
  }
  if (!subject_.driven) return step.driver.usbeth ? why_missing(Need::usbeth) : "";
  if (step.driver.usbeth && step.usbeth_options.empty() && !step.runs_usbeth_capture()) return {};
  return "a running usbeth has it; stop that to try other drivers and options";
}

std::string Preflight::obstacle(const Step& step) {
  if (auto reason = driver_obstacle(step); !reason.empty()) return reason;
  const Load& load = step.load;
  const bool by_far_end = load.needs_far_end();
  const bool by_ping = load.kind == Kind::idle || load.kind == Kind::echo;
  const bool by_iperf3 = !by_far_end && !by_ping && load.kind != Kind::requests;
  if (load.neighbour && options_.neighbour.empty()) {
    return "name a command to run beside the traffic, with --neighbour";
  }
  if (by_far_end && load.ping && subject_.far_prefix.empty()) {
    return "the far end must run ping; give a prefix such as --far 'ssh HOST'";
  }
  why_missing(load.ipv6 ? Need::ping6 : Need::ping);  // for await_server
  for (const auto& [needed, need] : {
           std::pair{by_iperf3, load.ipv6 ? Need::server6 : Need::server},
           {by_iperf3 && ((load.tx && load.rx) || load.streams > streams_per_server),
            Need::second_server},
           {by_iperf3 && load.kind != Kind::tcp, Need::udp},
           {load.ping || by_ping, Need::ping},
           {load.connections && !by_ping, Need::memcached},
           {load.via == Via::tunnel, Need::tunnel},
           {load.via == Via::container, Need::container},
           {by_far_end, Need::prefix},
           {by_far_end, Need::typing},
           {step.traced, Need::tracing},
           {load.of_raw_frames(), Need::mirror},
           {load.kind == Kind::capture && !step.driver.usbeth, Need::tcpdump},
           {load.kind == Kind::route, Need::route},
       }) {
    if (needed && !why_missing(need).empty()) return why_missing(need);
  }
  return {};
}

const std::string& Preflight::why_missing(Need need) {
  if (!missing_.contains(need)) {
    try {
      missing_.emplace(need, check(need));
    } catch (const Error& error) {
      missing_.emplace(need, error.what());
    }
  }
  return missing_.at(need);
}

std::string Preflight::check(Need need) {
  switch (need) {
    case Need::usbeth:
      return check_usbeth();
    case Need::ping:
      return check_ping(subject_.server);
    case Need::ping6:
      return check_ping(subject_.server6);
    case Need::server6:
      if (subject_.server6.empty())
        return "the server has no IPv6 address; give one with --server6";
      return check_server(subject_.server6, options_.port, false);
    case Need::server:
      if (subject_.server.empty()) return no_ipv4_server;
      return check_server(subject_.server, options_.port, false);
    case Need::second_server:
      return check_server(subject_.server, options_.port + 1, false);
    case Need::udp:
      return check_server(subject_.server, options_.port, true);
    case Need::memcached:
      return check_memcached();
    case Need::tunnel:
      return check_container(Via::tunnel);
    case Need::container:
      return check_container(Via::container);
    case Need::prefix:
      return check_prefix();
    case Need::mirror:
      return check_mirror();
    case Need::tcpdump:
      if (!output_if_any({"tcpdump", "--version"}).empty()) return {};
      return "tcpdump is missing; install it, such as with `apt install tcpdump`";
    case Need::route:
      return check_route();
    case Need::typing:
    case Need::tracing:
      break;
  }
  return {};
}

void Preflight::warn(const std::string& text) {
  if (warnings_.insert(text).second) log::warning(text);
}

std::string Preflight::check_usbeth() {
  if (subject_.usb_port.empty()) return "usbeth drives only AX88179, RTL8153 and RTL8156 adapters";
  const auto identity = usb::identify(
      usb::select_adapter(usb::list_devices(), drivers::families(), {.port = subject_.usb_port}));
  if (!identity.supported)
    return fmt::format("usbeth does not support the {} (version {})", identity.name,
                       identity.version);
  netlink::Netlink netlink;
  const auto link = netlink::find_link(netlink, subject_.interface);
  if (!link) return {};
  takeover::check_mtu(*link, identity.name, identity.max_mtu);
  for (const auto& each : takeover::inspect(*link, link->name, true, consent_of(options_)).warnings)
    warn(each);
  return {};
}

std::string Preflight::check_ping(const std::string& server) const {
  if (server.empty()) return "the server has no address of that kind";
  if (wait_until(ping_patience, [&] { return answers_ping(server, subject_.ip_interface()); }, 0.1))
    return {};
  return fmt::format(
      "{} does not answer ping; on Windows, run as administrator: netsh advfirewall firewall add "
      "rule name=ping dir=in action=allow protocol=icmpv4",
      server);
}

std::string Preflight::check_server(const std::string& server, unsigned port, bool udp) {
  const Probe found = probe(probe_command(server, port, subject_.ip_interface(), udp));
  if (!found.server_version.empty()) server_version_ = found.server_version;
  if (found.failure.empty()) return {};
  if (udp)
    return fmt::format("UDP does not get through to {} ({}); open UDP port {} in its firewall",
                       server, found.failure, port);
  return fmt::format(
      "no server at {0} port {1} ({2}); run `iperf3 -s -p {1}` there, and open that port in its "
      "firewall",
      server, port, found.failure);
}

std::string Preflight::check_memcached() const {
  if (subject_.server.empty()) return no_ipv4_server;
  const unsigned port = options_.port + memcached_port_offset;
  try {
    client::store_value({subject_.server, port, subject_.ip_interface()}, 1);
    return {};
  } catch (const Error& error) {
    return fmt::format(
        "no memcached at {0} port {1} ({2}); run `memcached -u nobody -p {1}` there (package "
        "memcached), and open that port in its firewall",
        subject_.server, port, error.what());
  }
}

std::string Preflight::check_container(Via via) const {
  undo::Journal journal(undo::unique_journal("bench"));
  const Container container(via, subject_, journal);
  const Container::Inside inside(&container);
  const std::string failure =
      probe(probe_command(container.server(), options_.port, Container::interface)).failure;
  if (failure.empty()) return {};
  if (via == Via::tunnel) {
    return fmt::format("no tunnel ends at {}; as root there, run `{}`, and open UDP port {}",
                       subject_.server, far_tunnel_commands(), tunnel_port);
  }
  return fmt::format(
      "a container does not reach {} ({}); let this machine's firewall forward between {} and {}",
      subject_.server, failure, Container::outer_interface, subject_.ip_interface());
}

std::string Preflight::check_prefix() {
  try {
    if (!subject_.far_prefix.empty()) far_.emplace(subject_.far_prefix);
    return {};
  } catch (const Error& error) {
    warn(error.what());  // and not in the result, as the prefix may hold a password
    return "the prefix that --far gives does not work";
  }
}

std::string Preflight::check_mirror() const {
  if (far_ && !has_trafgen(*far_)) {
    return "the far end has no trafgen; run `apt install netsniff-ng` there, and give a prefix "
           "that runs it as root";
  }
  log::info(
      fmt::format("For mirror, cable {} straight to the far end: a switch would flood the frames "
                  "to every port.{}",
                  subject_.interface,
                  far_ ? ""
                       : " There you need trafgen (package netsniff-ng), as root, with its own "
                         "interface for INTERFACE."));
  return {};
}

std::string Preflight::check_route() const {
  const std::string& target = subject_.route_to;
  const std::string other = target.empty() ? "" : interface_toward(target);
  if (other.empty() || other == subject_.ip_interface() || other == "lo") {
    return fmt::format(
        "routing needs a second host, with iperf3 servers, on another interface than {}; name it "
        "with --route-to",
        subject_.interface);
  }
  const std::string advice = fmt::format(
      "on {0} run `ip route add {1} via {2}`; on {1} run `ip route add {0} via {3}`, `iperf3 -s -p "
      "{4}` and `iperf3 -s -p {5}`",
      subject_.server, target, address_of(subject_.ip_interface(), AF_INET),
      address_of(other, AF_INET), options_.port, options_.port + 1);
  if (!far_) {
    log::info(fmt::format("For routing, cable {} to {} and {} to {}. Then {}.", subject_.server,
                          subject_.interface, target, other, advice));
    return {};
  }
  undo::Journal journal(undo::unique_journal("bench"));
  const auto forwarding = tune::enable_forwarding(journal, {subject_.ip_interface(), other});
  if (!forwarding.applied())
    return fmt::format("cannot set {}: {}", forwarding.what, forwarding.refusal);
  for (const unsigned port : {options_.port, options_.port + 1}) {
    const std::string failure = probe(far_->command(probe_command(target, port, ""))).failure;
    if (failure.empty()) continue;
    log::warning("at the far end: " + failure);  // not for the result, as it may name a user
    return fmt::format("the far end does not reach {} port {} through this machine; {}", target,
                       port, advice);
  }
  return {};
}

void Preflight::await_server(bool ipv6) const {
  const std::string& interface = subject_.ip_interface();
  const std::string& server = ipv6 ? subject_.server6 : subject_.server;
  const auto answers = [&] {
    if (has(ipv6 ? Need::ping6 : Need::ping)) return answers_ping(server, interface);
    return !has(ipv6 ? Need::server6 : Need::server) ||
           probe(probe_command(server, options_.port, interface)).failure.empty();
  };
  if (!wait_until(server_patience, answers, 0.1)) {
    throw Error(fmt::format("{} did not answer within {} s", server, server_patience));
  }
}

std::string Preflight::server_version() const {
  if (!server_version_.empty() || subject_.far_prefix.empty()) return server_version_;
  Argv command = subject_.far_prefix;
  append(command, {"iperf3", "--version"});
  return iperf3_version_in(output_if_any(command));
}

}  // namespace usbeth::rig
