#include <gmock/gmock.h>

#include "rig/plan.hpp"
#include "takeover/driver_switch.hpp"

namespace usbeth::rig {
namespace {

std::vector<Driver> drivers_planned(const Strings& names) {
  std::vector<Driver> planned;
  for (const Step& step :
       make_plan({.drivers = names, .workloads = {"tcp-tx"}, .repeats = 1, .trace = false})) {
    planned.push_back(step.driver);
  }
  return planned;
}

TEST(Drivers, AllLeavesOutTheKernelsDriversByName) {
  EXPECT_THAT(names_of<Driver>(drivers_planned({"cdc_ncm", "all"})),
              testing::ElementsAre("cdc_ncm", "kernel", "kernel-tuned", "kernel-no-tso", "usbeth",
                                   "usbeth-single"));
}

TEST(Drivers, EachOfTheKernelsHasATunedForm) {
  for (const std::string name : {"r8152", "cdc_ncm", "cdc_ether", "ax88179_178a"}) {
    const auto planned = drivers_planned({name, name + "-tuned"});
    for (const Driver& each : planned) EXPECT_EQ(each.named->name, name);
    EXPECT_EQ(std::pair(planned.at(0).tuned, planned.at(1).tuned), std::pair(false, true));
  }
}

}  // namespace
}  // namespace usbeth::rig
