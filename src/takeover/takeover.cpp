#include "takeover/takeover.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "takeover/helper.hpp"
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
  helper::start();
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
  restore_before_start(port);  // the programs, which have waited for an interface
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
  found_ = inspect(*link, is_newcomer_ ? "" : tap_, adopts_, request_.consent);
  for (const auto& each : found_->warnings) log::warning(each);
  if (is_newcomer_ || !may_change_network_) {
    adopts_ = false;
    found_->profile.reset();
    found_->leases.clear();
  }
  check_mtu(identity_.max_mtu);
  // Without a journal, a crash would lose the settings.
  if (found_->has_settings && !request_.consent.force) journal_.require();
}

void Takeover::check_mtu(unsigned max_mtu) const {
  if (found_ && adopts_ && !tap_.empty())
    takeover::check_mtu(*interface(), identity_.name, max_mtu);
}

std::vector<netlink::Address> Takeover::addresses() const {
  return found_ ? found_->network.base.addresses : std::vector<netlink::Address>{};
}

std::vector<netlink::NeighbourAddress> Takeover::first_hops() const {
  if (tap_.empty() || !found_) return {};
  auto hops = found_->users.first_hops;
  for (auto& hop : hops) {
    if (!adopts_ || hop.interface == interface()->name) hop.interface = tap_;
  }
  return hops;
}

undo::TakenAdapter Takeover::journal_entry(std::optional<netlink::NetworkState> network,
                                           netlink::DriverTuning tuning) const {
  undo::TakenAdapter entry =
      found_ ? found_->journal_entry(device()) : Inspection{}.journal_entry(device());
  entry.network = std::move(network);
  entry.tuning = std::move(tuning);
  return entry;
}

void Takeover::write_journal() {
  const bool restorable = found_ && may_change_network_;
  journal_.record(
      journal_entry(restorable ? std::optional(found_->network) : std::nullopt, tuning()));
  for (const usb::PowerSwitch& each : usb::find_power_switches(device().info.port)) {
    // What this process may not switch, it need not switch back.
    if (::access(each.path.c_str(), W_OK) == 0)
      journal_.record(undo::FileValue{each.path, each.value});
    link_power_.push_back(each);
  }
}

void Takeover::refuse_losses(const Strings& losses) {
  for (const auto& each : losses) alarm_.raise(each);
  if (const std::string reason = alarm_.reason(); !reason.empty()) throw Error(reason);
}

void Takeover::begin_moving_programs() {
  netlink::Link named = *interface();
  if (carries_back()) named.name = tap_;
  moves_programs_ = true;
  refuse_losses(helper::begin(device().info.port, named,
                              {.index_changes = found_->index_changes,
                               .mends_on_tap = adopts_ && !tap_.empty(),
                               .stands_in = stands_in() || carries_back()}));
}

std::unique_ptr<Transport> Takeover::open(EventLoop& loop) {
  if (!source_) {
    if (found_ && may_change_network_) begin_moving_programs();
    write_journal();
    source_.emplace(device());
    if (moves_programs_) refuse_losses(helper::before_loss());
  }
  auto transport = source_->open(loop);
  if (moves_programs_ && !std::exchange(detached_, true)) refuse_losses(helper::after_loss());
  // Each time: a replug renews the adapter's own switch, and that of a hub which went with it.
  for (const auto& problem : usb::switch_off(link_power_)) {
    power_log_.write(log::Level::warning, problem, loop.now());
  }
  return transport;
}

bool Takeover::hand_back() {
  const bool moves = std::exchange(moves_programs_, false);
  Strings problems = moves ? helper::after_loss() : Strings{};
  const bool restored = journal_.undo();
  if (moves) append(problems, helper::end());
  for (const auto& each : problems) log::warning(each);
  return restored && problems.empty();
}

}  // namespace usbeth::takeover
