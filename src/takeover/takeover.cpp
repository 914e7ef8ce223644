#include "takeover/takeover.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include "netlink/interface_users.hpp"
#include "netlink/namespaces.hpp"
#include "takeover/clear_up.hpp"
#include "takeover/hand_back.hpp"
#include "usb/control_pipe.hpp"
#include "usbeth/log.hpp"

namespace usbeth::takeover {
namespace {

std::string describe_users(const netlink::InterfaceUsers& users) {
  std::string text = users.default_route ? "the default route" : "";
  if (users.ssh_peers.empty()) return text;
  return fmt::format("{}{}an SSH connection with {}", text, text.empty() ? "" : " and ",
                     users.ssh_peers[0]);
}

}  // namespace

Takeover::Takeover(std::span<const ChipFamily> families, const Request& request)
    : adapter_(usb::select_adapter(usb::list_devices(), families, request.selector)),
      record_(adapter_record_name(adapter_.device.info.port)),
      adopts_(request.adopt) {
  const std::string port = device().info.port;
  if (device().claimed()) {
    throw Error(
        fmt::format("the adapter on port {} is in use by another program, perhaps another "
                    "usbeth; stop that first (`fuser {}` names it)",
                    port, device().node()));
  }
  if (record_.busy()) {
    throw Error(fmt::format(
        "another usbeth has port {}, and may be waiting for its adapter; stop that first", port));
  }
  usb::check_access(device());
  if (clear_up_before_start(record_, device())) {
    adapter_.device = usb::find_again(device().info).value_or(device());
  }
  snapshot_ = {.device = device(),
               .link_power = usb::find_power_switches(port),
               .network_namespace = netlink::this_network_namespace()};
  identity_ = usb::identify(adapter_);
  if (!identity_.supported) {
    throw Error(
        fmt::format("the adapter on port {} is not supported: {}, version {}; it was left "
                    "as it is, for the kernel's driver",
                    port, identity_.name, identity_.version));
  }
  if (!device().kernel_driver().empty()) inspect_interface(request.force);
}

void Takeover::inspect_interface(bool force) {
  netlink::Netlink netlink;
  const auto link = netlink::find_link(netlink, device().network_index);
  if (!link || link->name != device().network_interface) {
    const auto problem = fmt::format(
        "the interface of the adapter on port {} is in another network namespace, so its settings "
        "would be lost",
        device().info.port);
    if (!force) throw Error(problem + "; run usbeth there, or add --force");
    log::warning(problem);
    return;
  }

  const auto users = netlink::find_interface_users(link->index);
  may_lock_out_ = users.any();
  snapshot_.network = netlink::save_network_state(link->index);
  const auto& lost = snapshot_.network->not_carried;
  if (!force && !lost.empty()) {
    throw Error(
        fmt::format("taking {} would lose {}; remove that first, or add --force{}", link->name,
                    fmt::join(lost, " and "),
                    may_lock_out_ ? " (it also carries " + describe_users(users) + ")" : ""));
  }
  if (!force && may_lock_out_) {
    throw Error(
        fmt::format("{} carries {}; add --force to take it anyway (it is given back if "
                    "nothing is received within 30 s)",
                    link->name, describe_users(users)));
  }
  for (const auto& each : lost) log::warning(fmt::format("{} will be lost", each));
  if (!netlink::may_change_link(netlink, link->index)) {
    log::warning(
        fmt::format("without root, the addresses and routes of {} can be neither moved nor "
                    "restored; set them by hand, or run as root",
                    link->name));
    adopts_ = false;
    restores_network_ = false;
  } else if (link->master == 0) {  // otherwise the lease is the bridge's
    // An address given by hand must not make way for a lease that may never come.
    const bool bare = !has_ipv4(addresses());
    profile_ = netlink::network_manager::active_profile(*link, bare);
    if (profile_) snapshot_.profile = profile_->uuid;
  }
}

const netlink::Link* Takeover::interface() const {
  return snapshot_.network ? &snapshot_.network->base.link : nullptr;
}

std::vector<netlink::Address> Takeover::addresses() const {
  return snapshot_.network ? snapshot_.network->base.addresses : std::vector<netlink::Address>{};
}

std::optional<netlink::NetworkState> Takeover::to_adopt() const {
  return adopts_ ? snapshot_.network : std::nullopt;
}

Snapshot Takeover::restorable() const {
  Snapshot snapshot = snapshot_;
  if (!restores_network_) snapshot.network.reset();
  return snapshot;
}

std::unique_ptr<Transport> Takeover::open(EventLoop& loop) {
  if (!source_) {
    source_.emplace(device());
    // What this process may not switch, it need not switch back.
    std::erase_if(snapshot_.link_power, [](const usb::PowerSwitch& each) {
      if (::access(each.path.c_str(), W_OK) == 0) return false;
      for (const auto& problem : usb::switch_off({each})) log::warning(problem);
      return true;
    });
    record_.save(encode(restorable()));
  }
  auto transport = source_->open(loop);
  // Each time: a replug renews the adapter's own switch, and that of a hub which went with it.
  for (const auto& problem : usb::switch_off(snapshot_.link_power)) {
    power_log_.write(log::Level::warning, problem, loop.now());
  }
  return transport;
}

void Takeover::adopt(std::string_view tap_name) {
  if (!adopts_) return;
  adoption_ = takeover::adopt(tap_name, snapshot_.network);
  if (netlink::network_manager::is_running()) {
    lease_keeper_.emplace(std::string(tap_name), profile_, adoption_->adopted);
  } else {
    warn_of_leases(addresses(), tap_name);
  }
}

bool Takeover::hand_back() {
  if (!source_) return true;
  lease_keeper_.reset();
  const bool taken = source_->release();
  source_.reset();
  std::vector<std::string> problems;
  try {
    if (adoption_) problems = undo(*adoption_);
  } catch (const std::exception& error) {
    problems = {error.what()};
  }
  const HandBack result = taken ? restore(restorable()) : HandBack{};
  problems.insert(problems.end(), result.problems.begin(), result.problems.end());
  for (const auto& problem : problems) log::warning(problem);
  if (result.adapter == HandBack::Adapter::away) {
    log::info(
        fmt::format("the adapter is no longer in port {}; the kernel will take it when it is "
                    "plugged in, as a new interface",
                    device().info.port));
  }
  // Otherwise `usbeth restore` can try again.
  if (result.adapter != HandBack::Adapter::stuck) record_.remove();
  return problems.empty();
}

}  // namespace usbeth::takeover
