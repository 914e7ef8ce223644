// A Pi 4 with an RTL8153 as eth1, whose interrupt fires 20,000 times a second.
#pragma once

#include <algorithm>

#include "../host/boards.hpp"
#include "doctor/finding.hpp"
#include "drivers/families.hpp"

namespace usbeth::doctor {

using ::testing::HasSubstr;
using ::testing::Not;

class DoctorTest : public ::testing::Test {
 protected:
  DoctorTest() {
    testing::make_pi4(root);
    root.file("/sys/bus/usb/devices/usb2/speed", "5000");
    root.file(usb + "2-1:1.0/net/eth1/ifindex", "3");
  }

  std::vector<Finding> findings() const { return examine(root.files(), live, drivers::families()); }

  // An empty, harmless one if there is none.
  Finding finding_on(const std::string& topic) const {
    const auto all = findings();
    const auto found = std::ranges::find(all, topic, &Finding::topic);
    return found != all.end() ? *found : Finding{};
  }
  std::string fix_for(const std::string& topic) const { return finding_on(topic).fix.text(); }

  const std::string usb = "/sys/bus/usb/devices/2-1/", net = "/sys/class/net/eth1/";
  testing::FakeRoot root;
  LiveFacts live{{"irq.46.rate", "20000"}};
};

}  // namespace usbeth::doctor
