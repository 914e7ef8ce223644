#include "tune/tuning.hpp"

#include "../host/boards.hpp"

namespace usbeth::tune {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Tuning : public ::testing::Test {
 protected:
  std::string read(const std::string& path) const { return files_.read(path).value_or("(none)"); }
  std::vector<std::string> journals() const { return files_.list("/run/usbeth/journal"); }

  testing::FakeRoot root_;
  host::SystemFiles files_ = root_.files();
};

TEST_F(Tuning, ChangesAreUndoneNewestFirst) {
  root_.file("/proc/a", "first");
  {
    undo::Journal journal(files_);
    EXPECT_TRUE(set_value(journal, "/proc/a", "second").applied());
    EXPECT_TRUE(set_value(journal, "/proc/a", "third").applied());
    EXPECT_EQ(read("/proc/a"), "third");
  }
  EXPECT_EQ(read("/proc/a"), "first");
  EXPECT_THAT(journals(), IsEmpty());
}

TEST_F(Tuning, OnlyAbandonedJournalsAreUndoneByOthers) {
  const std::string path = "/proc/a \"b\"", value = "1 \\ \"2\"\n3";
  root_.file(path, value);
  undo::Journal older(files_), newer(files_);
  set_value(older, path, "x");
  set_value(newer, path, "y");
  EXPECT_THAT(undo::undo_abandoned_journals(files_).restored, IsEmpty());
  older.abandon();
  newer.abandon();
  std::ofstream(files_.locate("/run/usbeth/journal/" + journals().at(0)), std::ios::app)
      << "file \"/proc/a \\\"b\\\"\" \"\" \"cut sh";
  EXPECT_THAT(undo::undo_abandoned_journals(files_).restored, ElementsAre(path, path));
  EXPECT_EQ(read(path), value);
  EXPECT_THAT(journals(), IsEmpty());
}

TEST_F(Tuning, WhatCannotBeUndoneIsKeptForLaterAndWhatHasGoneIsNot) {
  undo::Journal journal(files_);
  for (const char* path : {"/proc/stuck", "/proc/gone"}) {
    root_.file(path, "0");
    set_value(journal, path, "1");
    std::filesystem::remove(files_.locate(path));
  }
  std::filesystem::create_directory(files_.locate("/proc/stuck"));
  EXPECT_THAT(journal.undo().failed, ElementsAre(HasSubstr("/proc/stuck")));
  std::filesystem::remove(files_.locate("/proc/stuck"));
  root_.file("/proc/stuck", "1");
  EXPECT_THAT(undo::undo_abandoned_journals(files_).restored, ElementsAre("/proc/stuck"));
  EXPECT_EQ(read("/proc/stuck"), "0");
}

TEST_F(Tuning, NothingChangesWithoutAJournal) {
  root_.file("/run", "not a folder");
  root_.file("/proc/a", "0");
  undo::Journal journal(files_);
  EXPECT_THAT(set_value(journal, "/proc/a", "1").refusal, HasSubstr("journal"));
  EXPECT_EQ(read("/proc/a"), "0");
}

TEST_F(Tuning, AValueThatDoesNotStickIsARefusal) {
  root_.link("/proc/deaf", "/dev/null");
  undo::Journal journal(files_);
  EXPECT_THAT(set_value(journal, "/proc/deaf", "1").refusal, HasSubstr("keeps it"));
  EXPECT_THAT(set_value(journal, "/proc/none", "1").refusal, HasSubstr("does not have it"));
}

TEST_F(Tuning, AValueInTheKernelsOwnSpellingNeedsNoChange) {
  root_.file("/sys/rps_cpus", "00000000,0000000e");
  root_.file("/proc/smp_affinity_list", "1-3");
  root_.file("/sys/choice", "always [never]");
  undo::Journal journal(files_);
  set_value(journal, "/sys/rps_cpus", "e");
  set_value(journal, "/proc/smp_affinity_list", "1,2,3");
  set_value(journal, "/sys/choice", "never");
  EXPECT_THAT(journals(), IsEmpty());
}

TEST_F(Tuning, RpsAvoidsTheInterruptsCore) {
  testing::make_pi4(root_);
  root_.file("/sys/class/net/eth1/queues/rx-0/rps_cpus", "0");
  undo::Journal journal(files_);
  EXPECT_EQ(set_rps_away_from(journal, "eth1", {0}).what, "RPS on eth1 to CPU 1,2,3");
  EXPECT_EQ(read("/sys/class/net/eth1/queues/rx-0/rps_cpus"), "e");
  root_.file("/sys/devices/system/cpu/online", "0");
  EXPECT_FALSE(set_rps_away_from(journal, "eth1", {0}).applied());
}

TEST_F(Tuning, TheClockIsFixedOnlyAtAStepThatTheCoresHave) {
  undo::Journal journal(files_);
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
  undo::Journal journal(root.files());
  sh("ip link add name a type veth peer name b");
  EXPECT_THAT(set_feature(journal, "a", "rx-fcs", true).refusal, HasSubstr("keeps it off"));
  EXPECT_THAT(set_feature(journal, "a", "warp", true).refusal, HasSubstr("no such feature"));
  EXPECT_THAT(set_promiscuous(journal, "c").refusal, HasSubstr("no such interface"));
  EXPECT_FALSE(set_root_qdisc(journal, "a", "nonsense").applied());
  EXPECT_THAT(journal.undo().failed, IsEmpty());
}

TEST_F(InterfaceTuning, AKilledOwnersChangesAreUndoneDownToTheUsersQdisc) {
  const testing::FakeRoot root;
  sh("ip link add name a type veth peer name b && tc qdisc add dev a root handle 7: pfifo limit "
     "77");
  const auto state = [&] { return sh("tc qdisc show dev a; ethtool -k a; ip link show dev a"); };
  const std::string before = state();
  undo::Journal journal(root.files());
  EXPECT_EQ(set_feature(journal, "a", "tso", false).refusal, "");
  EXPECT_EQ(set_root_qdisc(journal, "a", "bfifo").refusal, "");
  EXPECT_EQ(set_promiscuous(journal, "a").refusal, "");
  for (const char* change :
       {"tx-tcp-segmentation: off", "tx-tcp6-segmentation: off", "qdisc bfifo", "PROMISC"}) {
    EXPECT_THAT(state(), HasSubstr(change));
  }
  journal.abandon();
  EXPECT_THAT(undo::undo_abandoned_journals(root.files()).failed, IsEmpty());
  EXPECT_EQ(state(), before);
}

}  // namespace
}  // namespace usbeth::tune
