#include "takeover/program_mover.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "usbeth/log.hpp"

namespace usbeth::takeover {

ProgramMover::ProgramMover(const std::string& port, std::string interface, int index,
                           helper::Plan plan)
    : journal_(undo::sockets_journal(port), undo::Journal::Mode::best_effort),
      interface_(std::move(interface)),
      plan_(plan),
      index_(index) {
  journal_.set_aside();
  journal_.record(undo::ParkedPrograms{interface_});
}

std::vector<netlink::Link> ProgramMover::links() const {
  netlink::Netlink netlink;
  auto links = netlink::with_stacked(netlink::list_links(netlink), index_);
  if (!links.empty()) links.front().name = interface_;
  return links;
}

netlink::ProgramTies ProgramMover::record_ties() {
  netlink::ProgramTies ties = netlink::find_program_ties(links(), plan_.index_changes);
  if (links().empty()) return {};  // what was read may be half gone, so the last record stands
  // Without a TAP to go to, they look after the kernel's next interface by themselves.
  if (!plan_.mends_on_tap) std::erase_if(ties.sockets, std::mem_fn(&netlink::SocketTie::shared));
  if (on_tap_ && !plan_.stands_in) {
    // What was started for the TAP, under its own name, ends with it.
    std::erase_if(ties.sockets, [this](const netlink::SocketTie& tie) {
      return tie.interface == interface_ &&
             std::ranges::count(original_.sockets, tie.inode, &netlink::SocketTie::inode) == 0;
    });
    ties.out_of_reach.clear();
  }
  netlink::ProgramTies all = ties;
  if (on_tap_ && !plan_.mends_on_tap) {
    std::ranges::copy(original_.sockets, std::back_inserter(all.sockets));
    std::ranges::copy(original_.paused, std::back_inserter(all.paused));
  }
  journal_.amend(undo::ParkedPrograms{interface_, std::move(all)});
  return ties;
}

Strings ProgramMover::before_loss() {
  const Fd tap = std::move(tap_);
  if (std::exchange(parked_, true)) return {};
  Strings problems;
  try {
    connections_ = netlink::list_masqueraded(links());
  } catch (const Error& error) {
    problems.push_back(std::string("masqueraded connections are lost: ") + error.what());
  }
  parked_ties_ = record_ties();
  if (!on_tap_) original_ = parked_ties_;
  netlink::park(parked_ties_);
  for (const auto& each : parked_ties_.out_of_reach) problems.push_back(each + " is lost");
  return problems;
}

void ProgramMover::after_loss() {
  const auto connections = std::exchange(connections_, {});
  const auto now = links();
  // If the kernel's driver was not detached after all, it has lost nothing.
  if (on_tap_ || now.empty() || now.front().kind == "tun") netlink::enter_again(connections);
}

Strings ProgramMover::move_to_tap(int index, Fd tap) {
  index_ = index;
  tap_ = std::move(tap);
  on_tap_ = true;
  parked_ = false;
  if (!plan_.mends_on_tap) return {};
  return netlink::mend(original_, netlink::indexes_of(links()));
}

bool ProgramMover::finish() { return journal_.undo(); }

Strings ProgramMover::refresh() {
  if (!on_tap_ || parked_) return {};
  const std::pair now{netlink::list_packet_sockets(), netlink::list_joined_groups()};
  if (std::exchange(last_seen_, now) != now) record_ties();
  return {};
}

Strings ProgramMover::abandon() {
  Strings problems = on_tap_ ? before_loss() : Strings{};
  netlink::mend_shared(parked_ties_);
  after_loss();
  return problems;
}

}  // namespace usbeth::takeover
