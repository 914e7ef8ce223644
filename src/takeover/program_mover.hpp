// The helper's work for one takeover; see helper.hpp. Private to this folder.
#pragma once

#include <optional>
#include <string>

#include "netlink/masquerade.hpp"
#include "netlink/multicast.hpp"
#include "netlink/socket_tables.hpp"
#include "takeover/helper.hpp"
#include "undo/journal.hpp"

namespace usbeth::takeover {

class ProgramMover {
 public:
  ProgramMover(const std::string& port, std::string interface, int index, helper::Plan plan);

  Strings before_loss();
  void after_loss();
  Strings move_to_tap(int index, Fd tap);
  // Mends the sockets on the kernel's interface, and logs any failure.
  bool finish();

  // Enters new sockets in the journal, in case the helper is killed along with the driver.
  Strings refresh();
  // The driver was killed. Leaves the journal to `usbeth restore`.
  Strings abandon();

 private:
  // Under the names that they will have after the hand-back. Empty if the interface has gone.
  std::vector<netlink::Link> links() const;
  // Returns the ties that the interfaces have now.
  netlink::ProgramTies record_ties();

  undo::Journal journal_;
  std::string interface_;
  helper::Plan plan_;
  int index_;  // of the interface, and later of the TAP
  bool on_tap_ = false;
  bool parked_ = false;
  Fd tap_;
  netlink::ProgramTies original_;  // those of the kernel's interface
  netlink::ProgramTies parked_ties_;
  std::vector<netlink::TrackedConnection> connections_;
  std::pair<std::vector<netlink::PacketSocket>, std::vector<netlink::IpGroup>> last_seen_;
};

}  // namespace usbeth::takeover
