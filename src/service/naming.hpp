// Which adapter an interface's name stands for. A driver that starts unattended must not take
// another adapter, perhaps the uplink, because its own is absent or late.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/strings.hpp"
#include "netlink/link.hpp"
#include "usb/selection.hpp"

namespace usbeth::service {

// False for a name that is only a TAP's: one that starts with "tap", or a persistent TAP's.
bool is_adapters_name(const std::string& name);

// Whether its adapter could be told from others even while a TAP has the name, as with eth1 and
// enx020000000001.
bool is_recognisable(const std::string& name);

struct Interfaces {
  std::vector<netlink::Link> links;
  Strings waiting;  // the TAPs that have no adapter yet
};
// Only those that matter to `name` are asked whether they wait.
Interfaces survey_interfaces(const std::string& name);

// The port of the adapter that has this name, or would have got it but for a TAP that came first,
// or but for the lack of a kernel driver.
std::optional<std::string> port_called(const std::string& name,
                                       std::span<const usb::Adapter> adapters,
                                       const Interfaces& interfaces);

}  // namespace usbeth::service
