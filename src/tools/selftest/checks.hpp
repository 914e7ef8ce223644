// The items of a selftest that need traffic.
#pragma once

#include <span>

#include "selftest/item.hpp"
#include "selftest/partner.hpp"
#include "selftest/usb_logger.hpp"

namespace usbeth::selftest {

struct Fixture {
  TestNic& nic;
  Partner& partner;
  UsbLogger& logger;
};

struct Check {
  const char* name;
  Item (*run)(const Fixture&);  // leaves the item's name empty
};

// The first shows that frames cross at all. Without that, the others mean nothing.
std::span<const Check> traffic_checks();

}  // namespace usbeth::selftest
