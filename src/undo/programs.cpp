#include "undo/programs.hpp"

#include <fmt/core.h>

#include "netlink/identity.hpp"
#include "netlink/masquerade.hpp"
#include "undo/revert.hpp"
#include "usb/adapter_source.hpp"

namespace usbeth::undo {
namespace {

void mend_sockets(const netlink::ProgramTies& ties, Report& report) {
  netlink::Netlink netlink;
  append(report.failed, netlink::mend(ties, netlink::indexes_of(netlink::list_links(netlink))));
}

template <typename Step>
void with_connections(Report& report, Step step) {
  try {
    step();
  } catch (const Error& error) {
    report.failed.push_back(std::string("masqueraded connections are lost: ") + error.what());
  }
}

}  // namespace

ProgramCarrier::ProgramCarrier(const usb::Device& device, const std::string& name, Report& report)
    : journal_(sockets_journal(device.info.port), Journal::Mode::best_effort) {
  netlink::Netlink netlink;
  auto links = netlink::with_stacked(netlink::list_links(netlink), device.network_index);
  // Whoever holds that journal looks after the programs.
  if (links.empty() || journal_.busy()) return;
  links.front().name = name;
  std::vector<netlink::TrackedConnection> connections;
  with_connections(report, [&] { connections = netlink::list_masqueraded(links); });
  ties_ = netlink::find_program_ties(links, !netlink::can_change_index());
  for (const auto& each : ties_.out_of_reach) report.failed.push_back(each + " is lost");
  journal_.record(ParkedPrograms{name, ties_});
  netlink::park(ties_);
  usb::detach_drivers(device);
  with_connections(report, [&] { netlink::enter_again(connections); });
}

void ProgramCarrier::mend(Report& report) {
  mend_sockets(ties_, report);
  journal_.amend(ParkedPrograms{});  // which leaves nothing to undo
  journal_.undo();
}

void revert(const ParkedPrograms& parked, Replay& replay) {
  const bool any = !parked.ties.sockets.empty() || !parked.ties.paused.empty();
  if (any && list_taken_interfaces(replay.files).contains(parked.interface)) {
    netlink::mend_shared(parked.ties);
    throw Error(fmt::format("the programs on {} wait until that is back", parked.interface));
  }
  mend_sockets(parked.ties, replay.report);
}

}  // namespace usbeth::undo
