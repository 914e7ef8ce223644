#include "tune/tuning.hpp"

#include "../host/boards.hpp"

namespace usbeth::tune {
namespace {

using ::testing::HasSubstr;

class Tuning : public ::testing::Test {
 protected:
  std::string read(const std::string& path) const { return files_.read(path).value_or("(none)"); }

  testing::FakeRoot root_;
  host::SystemFiles files_ = root_.files();
};

TEST_F(Tuning, TheClockIsFixedOnlyAtAStepThatTheCoresHave) {
  undo::Journal journal("test", undo::Journal::Mode::required, files_);
  EXPECT_THAT(fix_cpu_clock(journal).refusal, HasSubstr("no frequency scaling"));
  testing::add_cores(root_, {1500000});
  const std::string policy = "/sys/devices/system/cpu/cpu0/cpufreq/scaling_";
  root_.file(policy + "available_frequencies", "600000 1000000 1500000 ");
  EXPECT_THAT(fix_cpu_clock(journal, 2000000).refusal, HasSubstr("600 to 1500 MHz"));
  EXPECT_THAT(fix_cpu_clock(journal, 1100000).refusal, HasSubstr("steps"));
  EXPECT_TRUE(fix_cpu_clock(journal, 1000000).applied());
  EXPECT_EQ(read(policy + "max_freq") + read(policy + "governor"), "1000000performance");
  journal.undo();
  EXPECT_EQ(read(policy + "max_freq") + read(policy + "governor"), "1500000ondemand");
}

using InterfaceTuning = testing::InFreshNamespace;

TEST_F(InterfaceTuning, WhatCannotBeHadOrPutBackIsRefused) {
  const testing::FakeRoot root;
  undo::Journal journal("test", undo::Journal::Mode::required, root.files());
  sh("ip link add name a type veth peer name b");
  EXPECT_THAT(set_feature(journal, "a", "rx-fcs", true).refusal, HasSubstr("keeps it off"));
  EXPECT_THAT(set_feature(journal, "a", "warp", true).refusal, HasSubstr("no such feature"));
  EXPECT_THAT(set_root_qdisc(journal, "c", "sfq").refusal, HasSubstr("no such interface"));
  EXPECT_FALSE(set_root_qdisc(journal, "a", "nonsense").applied());
  EXPECT_TRUE(journal.undo());
}

}  // namespace
}  // namespace usbeth::tune
