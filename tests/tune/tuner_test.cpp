#include "tune/tuner.hpp"

#include "../host/boards.hpp"
#include "tune/persistence.hpp"

namespace usbeth::tune {
namespace {

class TunerTest : public ::testing::Test {
 protected:
  static constexpr const char* rps = "/sys/class/net/eth1/queues/rx-0/rps_cpus";
  static constexpr const char* affinity = "/proc/irq/46/smp_affinity_list";
  static constexpr const char* governor = "/sys/devices/system/cpu/cpu2/cpufreq/scaling_governor";

  TunerTest() {
    testing::make_pi4(root);
    root.file(rps, "0");
  }

  std::vector<TuningStep> tune_eth1(bool dry_run) {
    undo::Journal journal(files, dry_run);
    const Tunable eth1{"eth1", host::controller_of_interface("eth1", files)};
    auto steps = tune(journal, {eth1}, {.skipped = {"qdisc", "napi", "xps"}});
    journal.abandon();
    return steps;
  }

  testing::FakeRoot root;
  host::SystemFiles files = root.files();
};

TEST_F(TunerTest, AnInterruptThatWillNotMoveIsReportedAndTheRestIsDone) {
  const auto steps = tune_eth1(false);
  ASSERT_EQ(steps.size(), 4U);
  EXPECT_THAT(steps[0].outcome.refusal, ::testing::StartsWith("it will not move"));
  EXPECT_THAT(steps[1].outcome.refusal, ::testing::HasSubstr("threadirqs"));
  EXPECT_EQ(files.read(rps), "e");
  EXPECT_EQ(files.read(governor), "performance");
}

TEST_F(TunerTest, TheInterruptGetsABigCoreAndRestoreUndoesIt) {
  testing::add_cores(root, {1400000, 2000000, 2000000, 1400000});
  root.file("/proc/interrupts", "CPU0 CPU1 CPU2 CPU3\n 46: 9 0 0 0 GICv2 72 Edge xhci_hcd");
  root.file(affinity, "0-3");
  const auto settings = [this] {
    return std::vector{*files.read(affinity), *files.read(rps), *files.read(governor)};
  };
  const auto before = settings();
  EXPECT_TRUE(tune_eth1(true).at(0).changed);
  EXPECT_EQ(settings(), before);
  tune_eth1(false);
  EXPECT_THAT(settings(), ::testing::ElementsAre("2", "b", "performance"));
  EXPECT_FALSE(tune_eth1(false).at(0).changed);
  EXPECT_THAT(undo::undo_abandoned_journals(files).failed, ::testing::IsEmpty());
  EXPECT_EQ(settings(), before);
}

TEST(TuningRule, TakesNoWordThatUdevWouldExpand) {
  for (const char* name : {"a b", "a\"b", "$kernel", "%k", "a\nb", "a\\b"}) {
    EXPECT_THROW(make_tuning_rule({"/usr/bin/usbeth", "tune", name}), Error) << name;
  }
}

}  // namespace
}  // namespace usbeth::tune
