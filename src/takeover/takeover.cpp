#include "takeover/takeover.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "netlink/identity.hpp"
#include "netlink/namespaces.hpp"
#include "netlink/tap.hpp"
#include "takeover/carry_back.hpp"
#include "takeover/restore.hpp"
#include "usb/control_pipe.hpp"
#include "usbeth/log.hpp"

namespace usbeth::takeover {

usb::Selector selector_of(const Request& request, std::span<const ChipFamily> families) {
  usb::Selector selector = request.selector;
  for (const auto& [device, family] : usb::find_adapters(usb::list_devices(), families, selector)) {
    const std::string& name = device.network_interface;
    if (!name.empty() && name == request.tap) selector.port = device.info.port;
  }
  return selector;
}

Takeover::Takeover(std::span<const ChipFamily> families, const Request& request)
    : request_(request),
      adapter_(usb::select_adapter(usb::list_devices(), families, selector_of(request, families))),
      journal_(undo::port_journal(device().info.port), undo::Journal::Mode::best_effort),
      tap_(request.tap.value_or("")),
      adopts_(request.adopt && !request.tap_came_first) {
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
  adapter_.family = family_named(identity_.family, families, adapter_.family);
  if (!identity_.supported) {
    throw Error(
        fmt::format("the adapter on port {} is not supported: {}, version {}; it was left "
                    "as it is, for the kernel's driver",
                    port, identity_.name, identity_.version));
  }
  if (!device().kernel_driver().empty()) inspect_interface();
  if (request.tap && tap_.empty()) tap_ = netlink::unused_name("eth");
}

void Takeover::lock_port() {
  const std::string port = device().info.port;
  if (request_.tap_came_first) journal_.set_aside();  // its interface's name is taken
  undo::Report report = restore_before_start(request_.tap_came_first ? "" : port);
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

void Takeover::inspect_interface() {
  netlink::Netlink netlink;
  const auto link = netlink::find_link(netlink, device().network_index);
  if (!link || link->name != device().network_interface) {
    const auto problem = fmt::format(
        "the interface of the adapter on port {} is in another network namespace, so its settings "
        "would be lost",
        device().info.port);
    if (!request_.consent.force) throw Error(problem + "; run usbeth there, or add --force");
    log::warning(problem);
    return;
  }

  if (request_.tap && tap_.empty()) tap_ = link->name;
  may_change_network_ = netlink::may_change_link(netlink, link->index);
  if (!may_change_network_ && tap_ == link->name) {
    throw Error(
        fmt::format("only root can put a TAP in the place of {}; run as root, or name a TAP of "
                    "your own with --tap",
                    link->name));
  }
  // Firewall rules are written for the early TAP, not for the name that the kernel has just chosen.
  is_newcomer_ = request_.tap_came_first && !netlink::is_set_up(link->index);
  Inspection found = inspect(*link, is_newcomer_ ? "" : tap_, adopts_, request_.consent);
  for (const auto& each : found.warnings) log::warning(each);
  network_ = std::move(found.network);
  users_ = std::move(found.users);
  networkd_has_lease_ =
      host::SystemFiles().exists(fmt::format("/run/systemd/netif/leases/{}", link->index));
  tuning_ = netlink::read_driver_tuning(link->name);
  link_modes_ = netlink::link_modes(link->name);
  if (!may_change_network_) {
    adopts_ = false;
  } else if (link->master == 0 && !is_newcomer_) {  // otherwise the lease is the bridge's
    // An address given by hand must not make way for a lease that may never come.
    const bool bare = !has_ipv4(addresses());
    profile_ = netlink::network_manager::active_profile(*link, bare);
  }
}

std::vector<netlink::Address> Takeover::addresses() const {
  return network_ ? network_->base.addresses : std::vector<netlink::Address>{};
}

std::vector<netlink::NeighbourAddress> Takeover::first_hops() const {
  if (tap_.empty() || !network_) return {};
  auto hops = users_.first_hops;
  for (auto& hop : hops) {
    if (!adopts_ || hop.interface == network_->base.link.name) hop.interface = tap_;
  }
  return hops;
}

undo::TakenAdapter Takeover::journal_entry(std::optional<netlink::NetworkState> network) const {
  return {device(), std::move(network), netlink::this_network_namespace(),
          profile_ ? profile_->uuid : "", tuning_};
}

void Takeover::write_journal() {
  journal_.record(journal_entry(may_change_network_ ? network_ : std::nullopt));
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

int Takeover::vacate(EventLoop& loop) {
  if (!stands_in()) return 0;
  netlink::check_tun_device();
  open(loop);
  netlink::Netlink netlink;
  netlink::await_unused(netlink, tap_, interface()->index);
  return interface()->index;
}

TapKeeper::Listener Takeover::carry_back(netlink::Link given, bool whole) {
  if (!request_.carry_back || !network_ || !(is_newcomer_ || stands_in())) return {};
  const CarryBack carry{*network_, std::move(given), whole, profile_.has_value()};
  return [this, carry](const auto& now) { journal_.amend(journal_entry(carry(now))); };
}

TapUpkeep Takeover::configure_tap(const MacAddress& mac, undo::Journal& journal) {
  if (!adopts_ && !is_newcomer_) return {};
  netlink::Netlink netlink;
  const auto read_tap = [&] {
    auto link = netlink::find_link(netlink, tap_);
    if (!link) throw Error(tap_ + " went away before it was set up");
    link->mac = mac;
    return *link;
  };
  const int index = read_tap().index;
  if (is_newcomer_) {
    return {
        std::make_unique<TapKeeper>(netlink::NetworkState{}, index, carry_back(read_tap(), true))};
  }

  const auto state = network_.value_or(netlink::NetworkState{.base = {.link = read_tap()}});
  journal.record(undo::ConfiguredTap{index, state});
  Strings problems = netlink::apply_network_state(state, index, netlink::Role::tap);
  for (const auto& each : netlink::compare_network_state(state, index, netlink::Role::tap)) {
    problems.push_back("after the takeover, " + each);
  }
  for (const auto& problem : problems) log::warning(problem);
  TapUpkeep upkeep{
      std::make_unique<TapKeeper>(state, index, carry_back(read_tap(), problems.empty()))};
  if (!netlink::network_manager::is_running()) {
    // systemd-networkd sets up whatever has the name.
    if (!stands_in() || !networkd_has_lease_) warn_of_leases(addresses(), tap_);
    return upkeep;
  }
  if (profile_) journal.record(undo::TemporaryProfile{tap_});
  upkeep.lease = std::make_unique<LeaseKeeper>(tap_, profile_, state);
  return upkeep;
}

}  // namespace usbeth::takeover
