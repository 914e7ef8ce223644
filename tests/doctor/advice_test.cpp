// The advice for what the lab cannot cause. tests/system/test_advice.py has the rest.
#include "doctor_fixture.hpp"
#include "host/threads.hpp"
#include "tune/tuner.hpp"

namespace usbeth::doctor {
namespace {

class AdviceTest : public DoctorTest {
 protected:
  AdviceTest() { root.file(net + "queues/rx-0/rps_cpus", "0"); }

  // `usbeth tune`, less the steps that need a real interface.
  void run_tune(tune::TuneOptions options = {}) const {
    const host::SystemFiles files = root.files();
    undo::Journal journal(undo::settings_journal("tune"), undo::Journal::Mode::required, files);
    options.skipped = {"napi", "qdisc"};
    tune::tune(journal,
               {{.interface = "eth1", .controller = host::controller_of_port("2-1", files)}},
               options);
    journal.keep();
  }

  std::string all_advice() const {
    std::string text;
    for (const Finding& each : findings()) text += each.fix.text() + "\n";
    return text;
  }

  std::string first_topic() const {
    const auto all = findings();
    const Finding* cause = likeliest_cause(all);
    return cause != nullptr ? cause->topic : "";
  }
};

TEST_F(AdviceTest, TuneMendsALittleCoreTheGovernorAndXps) {
  testing::add_cores(root, {1400000, 1400000, 2000000, 2000000});
  root.file("/proc/interrupts", "CPU0 CPU1 CPU2 CPU3\n 46: 9 0 0 0 GICv2 72 Edge xhci_hcd");
  root.file("/proc/irq/46/smp_affinity_list", "0-3");
  for (const char* queue : {"tx-0", "tx-1"}) root.file(net + "queues/" + queue + "/xps_cpus", "0");
  for (const char* topic : {"affinity", "clock", "xps", "rps"})
    EXPECT_THAT(fix_for(topic), ::testing::StartsWith("sudo usbeth tune")) << topic;
  run_tune();
  for (const Finding& each : findings()) EXPECT_EQ(each.level, Level::ok) << each.fact;
}

TEST_F(AdviceTest, TuneLiftsALimitOnTheClockUnlessHeatHasSetIt) {
  root.file("/sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq", "1000000");
  root.file("/sys/class/thermal/cooling_device0/type", "cpufreq-cpu0");
  root.file("/sys/class/thermal/cooling_device0/cur_state", "1");
  EXPECT_THAT(all_advice(), Not(HasSubstr("--clock")));
  root.file("/sys/class/thermal/cooling_device0/cur_state", "0");
  EXPECT_EQ(fix_for("clock"), "sudo usbeth tune --clock max");
  run_tune({.khz = 0});
  EXPECT_EQ(finding_on("clock").level, Level::ok);
}

TEST_F(AdviceTest, ATunedMachineWithAFullCoreIsSentToTheBenchmarkAndWarned) {
  live.insert({{"cpu.0.busy", "99"}, {"2-1.rx_missed", "70"}, {"irq_threads", "fixed"}});
  testing::add_adapter(root, "0000:01:00.0", "2-2", "eth2");
  EXPECT_EQ(fix_for("interrupt-load"), "sudo usbeth tune --interface eth1");
  run_tune();
  EXPECT_THAT(all_advice(), Not(HasSubstr("usbeth tune")));
  EXPECT_EQ(finding_on("interrupt-load").fix.command, "usbeth top eth1");
  live["2-1.supported"] = "yes";
  EXPECT_THAT(fix_for("interrupt-load"), HasSubstr("slower at requests for large blocks"));
  EXPECT_THAT(fix_for("interrupt-load"), HasSubstr("usbeth bench --preset everyday --adapter 2-1"));
}

TEST_F(AdviceTest, ThreadirqsIsAdvisedOnlyWhereAThreadCouldThenBePinned) {
  const char* release = "/proc/sys/kernel/osrelease";
  for (const char* older : {"5.15.84-v8+", "6.2.0", "6.18.9+rpt-rpi-v8"}) {
    root.file(release, older);
    EXPECT_THAT(fix_for("affinity"), HasSubstr("threadirqs")) << older;
  }
  for (const char* newer : {"6.19-rc1", "7.2.13+deb14-arm64"}) {
    root.file(release, newer);
    EXPECT_EQ(fix_for("affinity"), "sudo usbeth tune") << newer;
  }
  live.insert({{"irq_threads", "pinnable"}, {"threadirqs", "yes"}});
  EXPECT_THAT(all_advice(), Not(HasSubstr("threadirqs")));
}

TEST_F(AdviceTest, AThreadsOwnFlagOutweighsTheKernelsVersion) {
  root.file("/proc/sys/kernel/osrelease", "6.12.90");
  root.file("/proc/77/comm", "irq/46-xhci_hcd");
  for (const auto& [flags, may] : {std::pair{0x00208040, true}, {0x04208040, false}}) {
    std::string stat = fmt::format("77 (irq/46-xhci_hcd) S 2 0 0 0 -1 {}", flags);
    for (int column = 0; column < 40; ++column) stat += " 0";
    root.file("/proc/77/stat", stat);
    EXPECT_EQ(host::may_pin_interrupt_threads(root.files()), may);
  }
}

TEST_F(AdviceTest, WhatWasCountedComesBeforeALimitThatNamesNothing) {
  live.insert({{"2-1.mbit", "2"}, {"cpu.0.busy", "5"}});
  EXPECT_EQ(first_topic(), "limit");
  live["2-1.rx_pause"] = "900000";
  EXPECT_EQ(first_topic(), "pause");
  root.file(net + "carrier_up_count", "301");
  root.file(usb + "power/connected_duration", "2592000000");  // 30 days
  EXPECT_EQ(first_topic(), "carrier");
}

TEST_F(AdviceTest, ALimitThatWasSeenComesBeforeAGuessAndBeforeASpareAdapter) {
  testing::add_adapter(root, "0000:01:00.0", "2-2", "eth2");
  root.file("/sys/bus/usb/devices/2-2/2-2:1.0/net/eth2/ifindex", "4");
  root.file("/sys/class/net/eth2/operstate", "down");
  EXPECT_EQ(first_topic(), "link");
  root.file(net + "speed", "1000");
  root.file("/sys/module/usbcore/parameters/usbfs_memory_mb", "4");
  live.insert({{"2-1.mbit", "200"}, {"2-1.link_top", "2500"}, {"cpu.2.busy", "100"}});
  live["2-2.mbit"] = "0";
  EXPECT_EQ(first_topic(), "limit");
  live["cpu.0.busy"] = "100";
  EXPECT_EQ(first_topic(), "interrupt-load");
  live["2-1.wire_pct"] = "99";
  const auto all = findings();
  EXPECT_THAT(likeliest_cause(all)->fact, HasSubstr("though the adapter can do 2500"));
}

TEST_F(AdviceTest, APhoneIsNotToldToChangeItsCable) {
  root.file(net + "speed", "425");
  EXPECT_THAT(fix_for("link"), HasSubstr("cable"));
  root.file(usb + "idVendor", "18d1");
  EXPECT_THAT(finding_on("link").fact, HasSubstr("425"));
  EXPECT_EQ(finding_on("link").level, Level::ok);
}

TEST_F(AdviceTest, CommandsSuitTheSystem) {
  live.insert(
      {{"irqbalance", "yes"}, {"2-1.patch", "missing"}, {"os", "alpine"}, {"systemd", "no"}});
  EXPECT_EQ(finding_on("firmware").fix.command, "sudo apk add linux-firmware-rtl_nic");
  EXPECT_EQ(finding_on("irqbalance").fix.command, "");
  live["sudo"] = "needless";
  EXPECT_THAT(all_advice(), Not(HasSubstr("sudo")));
}

TEST_F(AdviceTest, PauseFramesThatItIgnoresAreNoLongerAFault) {
  live["2-1.rx_pause"] = "12";
  live["2-1.obeys_pause"] = "always";
  EXPECT_THAT(fix_for("pause"), HasSubstr("far end"));
  live["2-1.obeys_pause"] = "no";
  EXPECT_EQ(finding_on("pause").level, Level::ok);
}

TEST_F(AdviceTest, ASlowFarEndIsNotBlamedOnUsb2) {
  root.file(usb + "idProduct", "8156");
  root.file(usb + "speed", "480");
  root.file(net + "speed", "100");
  EXPECT_THAT(all_advice(), Not(HasSubstr("USB 3")));
  EXPECT_EQ(first_topic(), "link");
  root.file(net + "speed", "1000");
  EXPECT_EQ(first_topic(), "usb-speed");
}

TEST_F(AdviceTest, AnAdapterIsNotAskedForMoreThanItCanDo) {
  root.file(usb + "idVendor", "1234");
  root.file(usb + "version", " 2.00");
  root.file(usb + "speed", "480");
  root.file(net + "speed", "100");
  EXPECT_EQ(finding_on("link").level, Level::ok);
  root.file(net + "speed", "1000");
  EXPECT_EQ(finding_on("usb-speed").level, Level::ok);
}

TEST_F(AdviceTest, LossesOfTheLinkWeighByHowOftenTheyCome) {
  root.file(net + "carrier_up_count", "9");
  root.file(usb + "power/connected_duration", "600000");
  EXPECT_EQ(finding_on("carrier").fact, "the link has dropped 8 times in 10 minutes");
  EXPECT_EQ(finding_on("carrier").level, Level::problem);
  root.file(usb + "power/connected_duration", "864000000");
  EXPECT_EQ(finding_on("carrier").level, Level::note);
}

TEST_F(AdviceTest, ErrorsWeighByTheirShareOfTheFrames) {
  for (const char* name : {"rx_errors", "tx_errors", "rx_packets", "tx_packets"})
    root.file(net + "statistics/" + name, "50");
  EXPECT_EQ(finding_on("errors").level, Level::problem);
  root.file(net + "statistics/rx_packets", "9000000");
  EXPECT_EQ(finding_on("errors").level, Level::ok);
}

TEST_F(AdviceTest, EachGraverCauseTakesTheLead) {
  EXPECT_EQ(first_topic(), "rps");
  live.insert({{"cpu.0.busy", "99"}, {"2-1.mbit", "940"}, {"2-1.wire_pct", "99"}});
  EXPECT_EQ(first_topic(), "limit");  // the wire is full, so the busy core does no harm
  live["2-1.wire_pct"] = "60";
  EXPECT_EQ(first_topic(), "interrupt-load");
  root.file("/sys/class/thermal/thermal_zone0/temp", "84000");
  EXPECT_EQ(first_topic(), "temperature");
  root.file(net + "speed", "10");
  EXPECT_EQ(first_topic(), "link");
  root.file(net + "carrier_up_count", "30");
  EXPECT_EQ(first_topic(), "carrier");
  root.file(net + "queues/tx-0/tx_timeout", "4");
  EXPECT_EQ(first_topic(), "recoveries");
  root.file("/sys/devices/platform/soc/soc:firmware/get_throttled", "50005");
  EXPECT_EQ(first_topic(), "power");
}

}  // namespace
}  // namespace usbeth::doctor
