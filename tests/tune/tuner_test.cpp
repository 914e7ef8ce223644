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

  std::vector<TuningStep> tune_eth1(bool dry_run, std::set<std::string> skipped = {"napi"}) {
    using Mode = undo::Journal::Mode;
    undo::Journal journal(undo::settings_journal("tune"), dry_run ? Mode::dry_run : Mode::required,
                          files);
    skipped.insert({"qdisc", "xps"});
    const observe::Target eth1{.interface = "eth1",
                               .controller = host::controller_of_interface("eth1", files)};
    auto steps = tune(journal, {eth1}, {.skipped = skipped});
    journal.keep();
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
  undo::Report report;
  undo::Journal::undo_abandoned(report, [](const auto&) { return true; }, files);
  EXPECT_EQ(settings(), before);
}

TEST_F(TunerTest, ACoreIsTakenOutOfRpsUnlessItIsTheOnlyOne) {
  for (const auto& [before, after] : {std::pair{"e", "6"}, {"8", "8"}, {"6", "6"}, {"0", "0"}}) {
    root.file(rps, before);
    undo::Journal journal(undo::settings_journal("tune"), undo::Journal::Mode::required, files);
    keep_rps_off(journal, "eth1", 3);
    EXPECT_EQ(files.read(rps), after);
    journal.undo();
    EXPECT_EQ(files.read(rps), before);
  }
}

TEST_F(TunerTest, TheNapiThreadGetsACoreOfItsOwnIfRpsStillHasOne) {
  root.file("/sys/class/net/eth1/threaded", "0");
  const auto plan = [this] {
    Strings lines;
    for (const auto& step : tune_eth1(true, {"irq", "cpu"})) lines.push_back(step.outcome.what);
    return lines;
  };
  EXPECT_THAT(plan(),
              ::testing::ElementsAre("threaded NAPI on for eth1",
                                     "the NAPI thread of eth1 on CPU 1", "RPS on eth1 to CPU 2,3"));
  root.file("/sys/devices/system/cpu/online", "0-1");
  EXPECT_THAT(plan(), ::testing::ElementsAre("threaded NAPI on for eth1", "RPS on eth1 to CPU 1"));
  root.file("/sys/devices/system/cpu/online", "0");
  EXPECT_FALSE(tune_eth1(true, {"irq", "cpu"}).back().outcome.applied());
}

TEST_F(TunerTest, CdcNcmGetsTheDevicesLargestTransfersUpTo32KiBUntilRestore) {
  const std::map<std::string, std::string> before{
      {"rx_max", "16384"}, {"tx_max", "16385"}, {"tx_timer_usecs", "400"}};
  const std::string folder = "/sys/class/net/eth1/cdc_ncm/";
  for (const auto& [name, value] : before) root.file(folder + name, value);
  root.file(folder + "dwNtbInMaxSize", "20480");
  root.file(folder + "dwNtbOutMaxSize", "65536");
  const auto bind = [&](const std::string& driver) {
    const std::string link = "/sys/class/net/eth1/device/driver";
    std::filesystem::remove(files.locate(link));
    root.link(link, "drivers/" + driver);
  };
  bind("cdc_mbim");
  tune_eth1(false);
  bind("cdc_ncm");
  tune_eth1(false, {"napi", "ncm"});
  EXPECT_EQ(read_ncm_settings("eth1", files), before);
  tune_eth1(false);
  using ::testing::Pair;
  EXPECT_THAT(read_ncm_settings("eth1", files),
              ::testing::ElementsAre(Pair("rx_max", "20480"), Pair("tx_max", "32767"),
                                     Pair("tx_timer_usecs", "50")));
  for (const auto& step : tune_eth1(false)) EXPECT_FALSE(step.changed) << step.outcome.what;
  undo::Report report;
  undo::Journal::undo_abandoned(report, [](const auto&) { return true; }, files);
  EXPECT_EQ(read_ncm_settings("eth1", files), before);
}

TEST(TuningRule, TrustsNoProgramUnderAFolderThatOthersMayWrite) {
  const testing::FakeRoot root;  // in the folder for temporary files
  root.file("/usbeth", "");
  EXPECT_FALSE(only_root_can_change(root.files().locate("/usbeth")));
  EXPECT_FALSE(only_root_can_change("/usr/bin/no-such-program"));
  EXPECT_TRUE(only_root_can_change("/proc/version"));
}

TEST(TuningRule, TakesNoWordThatUdevWouldExpand) {
  for (const char* name : {"a b", "a\"b", "$kernel", "%k", "a\nb", "a\\b"}) {
    EXPECT_THROW(make_tuning_rule({"/usr/bin/usbeth", "tune", name}), Error) << name;
  }
}

}  // namespace
}  // namespace usbeth::tune
