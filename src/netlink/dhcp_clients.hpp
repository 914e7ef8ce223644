// The DHCP clients that run as programs of their own in this network namespace.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/strings.hpp"
#include "netlink/link.hpp"

namespace usbeth::netlink {

struct DhcpClient {
  enum class Kind {
    dhclient,
    udhcpc,
    dhcpcd,          // for one interface
    dhcpcd_manager,  // for any
    unsupported,     // it leaves a TAP alone, and cannot be told otherwise
  };
  Kind kind = Kind::dhclient;
  std::string interface;
  pid_t process = 0;
};

// An entry for each client and each of these interfaces that it may serve. Needs no privilege.
std::vector<DhcpClient> find_dhcp_clients(const std::vector<Link>& links);

// The same for one command line. `interfaces` are all of the machine's.
std::optional<DhcpClient::Kind> client_for(const std::string& interface, Strings command,
                                           const Strings& interfaces);

}  // namespace usbeth::netlink
