#include "takeover/takeover.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "netlink/interface_users.hpp"
#include "netlink/namespaces.hpp"
#include "takeover/restore.hpp"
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
      journal_(undo::port_journal(device().info.port), undo::Journal::Mode::best_effort),
      adopts_(request.adopt) {
  const std::string port = device().info.port;
  if (device().claimed()) {
    throw Error(
        fmt::format("the adapter on port {} is in use by another program, perhaps another "
                    "usbeth; stop that first (`fuser {}` names it)",
                    port, device().node()));
  }
  lock_port();
  usb::check_access(device());
  identity_ = usb::identify(adapter_);
  if (!identity_.supported) {
    throw Error(
        fmt::format("the adapter on port {} is not supported: {}, version {}; it was left "
                    "as it is, for the kernel's driver",
                    port, identity_.name, identity_.version));
  }
  if (!device().kernel_driver().empty()) inspect_interface(request.force);
}

void Takeover::lock_port() {
  const std::string port = device().info.port;
  undo::Report report = restore_before_start(port);
  if (report.running.contains(undo::describe_journal(undo::port_journal(port))) ||
      journal_.busy()) {
    throw Error(fmt::format(
        "another usbeth has port {}, and may be waiting for its adapter; stop that first", port));
  }
  const auto refresh = [this] {
    adapter_.device = usb::find_again(device().info).value_or(device());
  };
  refresh();
  if (report.failed.empty()) return;
  journal_.set_aside();
  undo::rescue_adapter(device(), report);
  refresh();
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
  network_ = netlink::save_network_state(link->index);
  const auto& lost = network_->not_carried;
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
    may_change_network_ = false;
  } else if (link->master == 0) {  // otherwise the lease is the bridge's
    // An address given by hand must not make way for a lease that may never come.
    const bool bare = !has_ipv4(addresses());
    profile_ = netlink::network_manager::active_profile(*link, bare);
  }
}

std::vector<netlink::Address> Takeover::addresses() const {
  return network_ ? network_->base.addresses : std::vector<netlink::Address>{};
}

void Takeover::write_journal() {
  journal_.record(undo::TakenAdapter{device(), may_change_network_ ? network_ : std::nullopt,
                                     netlink::this_network_namespace(),
                                     profile_ ? profile_->uuid : ""});
  for (const usb::PowerSwitch& each : usb::find_power_switches(device().info.port)) {
    // What this process may not switch, it need not switch back.
    if (::access(each.path.c_str(), W_OK) == 0)
      journal_.record(undo::FileValue{each.path, each.value});
    link_power_.push_back(each);
  }
}

std::unique_ptr<Transport> Takeover::open(EventLoop& loop) {
  if (!source_) {
    write_journal();
    source_.emplace(device());
  }
  auto transport = source_->open(loop);
  // Each time: a replug renews the adapter's own switch, and that of a hub which went with it.
  for (const auto& problem : usb::switch_off(link_power_)) {
    power_log_.write(log::Level::warning, problem, loop.now());
  }
  return transport;
}

std::unique_ptr<LeaseKeeper> Takeover::configure_tap(const std::string& name,
                                                     undo::Journal& journal) {
  if (!adopts_) return nullptr;
  netlink::Netlink netlink;
  const auto tap = netlink::find_link(netlink, name);
  if (!tap) throw Error(name + " went away before it was set up");
  const auto state = network_.value_or(netlink::NetworkState{.base = {.link = *tap}});
  journal.record(undo::ConfiguredTap{tap->index, state});
  for (const auto& problem : netlink::apply_network_state(state, tap->index, netlink::Role::tap)) {
    log::warning(problem);
  }
  if (!netlink::network_manager::is_running()) {
    warn_of_leases(addresses(), name);
    return nullptr;
  }
  if (profile_) journal.record(undo::TemporaryProfile{name});
  return std::make_unique<LeaseKeeper>(name, profile_, state);
}

}  // namespace usbeth::takeover
