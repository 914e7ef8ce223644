#include "rig/container.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <exception>

#include "netlink/namespaces.hpp"
#include "rig/path.hpp"
#include "rig/traffic.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

// All from the range that RFC 2544 keeps for benchmarks.
constexpr const char* tunnel_near = "198.19.254.1";
constexpr const char* tunnel_far = "198.19.254.2";
constexpr const char* container_gateway = "198.19.254.5";
constexpr const char* container_address = "198.19.254.6";

std::string vxlan() { return fmt::format("type vxlan id 1 dstport {}", tunnel_port); }

template <typename... Words>
void run_ip(fmt::format_string<Words...> format, Words&&... words) {
  output_of(split_words("ip " + fmt::format(format, std::forward<Words>(words)...)));
}

}  // namespace

Container::Inside::Inside(const Container* container) {
  if (container == nullptr) return;
  home_ = netlink::open_network_namespace();
  if (!home_ || ::setns(container->namespace_.get(), CLONE_NEWNET) != 0) {
    throw_errno("cannot enter a network namespace");
  }
}

// Elsewhere, the journal would be undone on the wrong interfaces.
Container::Inside::~Inside() {
  if (home_ && ::setns(home_.get(), CLONE_NEWNET) != 0) std::terminate();
}

Container::Container(Via via, const Subject& subject, undo::Journal& journal)
    : namespace_(netlink::make_network_namespace()),
      server_(via == Via::tunnel ? tunnel_far : subject.server) {
  if (!namespace_) throw Skipped("this machine cannot make a network namespace");
  via == Via::tunnel ? add_tunnel(subject) : add_bridge(subject, journal);
}

// The kernel would remove it only a moment later, when the next run may want its name.
Container::~Container() {
  try {
    const host::StopSignalsDeferred deferred;
    const Inside inside(this);
    run_ip("link delete {}", link_);
  } catch (const Error& error) {
    log::debug(error.what());
  }
}

std::string Container::path() const {
  return fmt::format("/proc/{}/fd/{}", ::getpid(), namespace_.get());
}

// The tunnel's UDP socket stays in the namespace from which it was made.
void Container::add_tunnel(const Subject& subject) {
  link_ = interface;
  run_ip("link add {} netns {} {} remote {} dev {}", link_, path(), vxlan(), subject.server,
         quote(subject.ip_interface()));
  const Inside inside(this);
  run_ip("address add {}/30 dev {}", tunnel_near, interface);
  run_ip("link set {} up", interface);
}

// A packet meets what it would under Docker: a bridge, a veth pair, routing and masquerading. The
// bridge is inside, where it cannot be left behind.
void Container::add_bridge(const Subject& subject, undo::Journal& journal) {
  if (interface_toward(subject.server) != subject.ip_interface()) {
    throw Skipped("a container's traffic would take another interface to the server");
  }
  link_ = "usbeth-port";
  run_ip("link add {} up type veth peer name {} netns {}", outer_interface, link_, path());
  run_ip("address add {}/30 dev {}", container_gateway, outer_interface);
  require(tune::enable_forwarding(journal, {subject.ip_interface(), outer_interface}));
  require(tune::set(journal, undo::Masquerade{container_address, subject.server, true}));
  const Inside inside(this);
  run_ip("link add {} up type bridge", interface);
  run_ip("link set {} master {} up", link_, interface);
  run_ip("address add {}/30 dev {}", container_address, interface);
  run_ip("route add default via {}", container_gateway);
}

std::string far_tunnel_commands() {
  return fmt::format("ip link add usbeth-vxlan up {} && ip address add {}/30 dev usbeth-vxlan",
                     vxlan(), tunnel_far);
}

}  // namespace usbeth::rig
