// `usbeth selftest`: takes an adapter, checks it item by item, and gives it back.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "selftest/frames.hpp"
#include "selftest/item.hpp"
#include "selftest/usb_logger.hpp"
#include "service/service.hpp"
#include "usbeth/chip_family.hpp"

namespace usbeth::selftest {

// At most one of the first three is set. With none, a mirror is looked for all the same.
struct Request {
  std::string peer;        // an interface of this machine, to run the mirror on
  std::string far_prefix;  // runs the mirror on another machine
  std::optional<Ipv4> server;
  std::optional<Ipv4> own_address;  // for `server`; by default the interface's
  std::uint16_t server_port = 5201;
  std::function<void(const Item&)> progress;
};

struct Outcome {
  ChipIdentity identity;
  UsbDeviceInfo device;
  std::string controller;
  std::string firmware;
  std::vector<Item> items;
  bool complete = false;  // a far end answered, and no signal came
  std::vector<ControlTransfer> controls;
  std::vector<MacAddress> addresses;  // which a report must not show

  bool passed() const;
};

// Throws Error if there is no adapter that it may take, or the mirror does not start.
Outcome run(service::Config config, const Request& request);

// JSON that is fit for a bug report: no payload, serial number or whole MAC address.
std::string make_report(const Outcome& outcome, std::string_view version, bool with_transfers);

}  // namespace usbeth::selftest
