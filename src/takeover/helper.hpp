// A second process, which moves other programs' sockets and the masqueraded connections along with
// the interface. The driver gives up the rights that this takes.
//
// It also holds the TAP open. So if the driver is killed, it can still prepare for the TAP's end.
// It keeps a journal of its own, from which `usbeth restore` then mends the sockets.
#pragma once

#include <string>

#include "base/strings.hpp"
#include "netlink/link.hpp"

namespace usbeth::takeover::helper {

// Call it while this process still has its rights, and no second thread. Later calls do nothing.
void start();

struct Plan {
  bool index_changes = false;  // on the way to the TAP or back
  bool mends_on_tap = true;    // otherwise the sockets wait for the hand-back
  bool stands_in = false;      // so programs that are started on the TAP go back too
};

// A takeover calls these in this order. Each returns a line for each failure.

// Before the adapter is entered in its journal, as a replay goes backwards.
Strings begin(const std::string& port, const netlink::Link& interface, Plan plan);
// The interface, or later the TAP, is about to go.
Strings before_loss();
// It has gone, and no frame passes yet.
Strings after_loss();
// The TAP has its settings. The two calls above are due once more at its end.
Strings move_to_tap(int index, int fd);
// The interface is back, or will not come.
Strings end();

}  // namespace usbeth::takeover::helper
