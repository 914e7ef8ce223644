#include "doctor/snapshot.hpp"
#include "doctor_fixture.hpp"

namespace usbeth::doctor {
namespace {

struct Ailment {
  const char* topic;
  Level level;
  std::string path;  // or the name of a live fact
  const char* content;
  const char* in_fix;
};

std::vector<Ailment> ailments() {
  const std::string usb = "/sys/bus/usb/devices/2-1/", net = "/sys/class/net/eth1/";
  return {
      {"usb-speed", Level::problem, usb + "speed", "480", "USB 3 port"},
      {"link-power", Level::problem, usb + "power/usb3_hardware_lpm_u1", "enabled", "0bda:8153:k"},
      {"autosuspend", Level::note, usb + "power/control", "auto", "echo on | sudo tee"},
      {"link", Level::problem, net + "speed", "100", "eight wires"},
      {"rps", Level::note, net + "queues/rx-0/rps_cpus", "0", "tune --interface eth1"},
      {"temperature", Level::problem, "/sys/class/thermal/thermal_zone0/temp", "84000", "fan"},
      {"usbfs-memory", Level::problem, "/sys/module/usbcore/parameters/usbfs_memory_mb", "1",
       "echo 16"},
      {"qdisc", Level::note, "2-1.qdisc", "pfifo_fast", "usbeth tune"},
      {"pause", Level::note, "2-1.rx_pause", "12", "ethtool -A eth1 rx off"},
      {"firmware", Level::note, "2-1.access", "yes", "firmware-realtek"},
      {"permissions", Level::note, "2-1.access", "no", "with sudo"},
      {"irqbalance", Level::note, "irqbalance", "yes", "disable --now irqbalance"},
      {"interrupt-load", Level::problem, "cpu.0.busy", "99", "usbeth tune"},
  };
}

void plant(const Ailment& ailment, const testing::FakeRoot& root, LiveFacts& live) {
  if (ailment.path.starts_with('/')) {
    root.file(ailment.path, ailment.content);
  } else {
    live[ailment.path] = ailment.content;
  }
}

TEST_F(DoctorTest, EachAilmentIsFoundOnlyOnceItIsThereAndHasAnEffectAndAFix) {
  for (const Ailment& ailment : ailments()) {
    SCOPED_TRACE(ailment.topic);
    EXPECT_EQ(finding_on(ailment.topic).level, Level::ok);
    plant(ailment, root, live);
    const Finding finding = finding_on(ailment.topic);
    EXPECT_EQ(finding.level, ailment.level);
    EXPECT_NE(finding.effect, "");
    EXPECT_THAT(finding.fix.text(), HasSubstr(ailment.in_fix));
  }
}

TEST_F(DoctorTest, RpsBeingOffIsAProblemOnlyWhileTheInterruptsCoreIsFull) {
  root.file("/sys/class/net/eth1/queues/rx-0/rps_cpus", "0");
  live["cpu.0.busy"] = "2";
  EXPECT_EQ(finding_on("rps").level, Level::note);
  live["cpu.0.busy"] = "99";
  EXPECT_EQ(finding_on("rps").level, Level::problem);
}

TEST_F(DoctorTest, CountsThatCannotBeReadAreNamedAndNotTakenForNone) {
  for (const std::string count : {"123,456", "1.2M", "lots"}) {
    root.file("/proc/interrupts", "CPU0 CPU1\n 46: " + count + " 0 GICv2 72 Edge xhci_hcd");
    EXPECT_THAT(finding_on("interrupt").fact, HasSubstr("'" + count + "' stands where"));
  }
}

TEST_F(DoctorTest, AWeakSupplyIsNotTakenForHeat) {
  const char* flags = "/sys/devices/platform/soc/soc:firmware/get_throttled";
  root.file(flags, "50000");
  EXPECT_EQ(finding_on("power").level, Level::note);
  root.file(flags, "50005");
  EXPECT_EQ(finding_on("power").level, Level::problem);
  EXPECT_EQ(finding_on("temperature").level, Level::ok);
}

TEST_F(DoctorTest, TheGenericDriverIsNotedAndHasNoPatch) {
  const std::string driver = "/sys/bus/usb/devices/2-1/2-1:1.0/driver";
  std::filesystem::remove(root.files().locate(driver));
  root.link(driver, "drivers/cdc_ether");
  live["2-1.firmware"] = "CDC Ethernet Device";
  EXPECT_EQ(finding_on("chip").level, Level::note);
  EXPECT_EQ(finding_on("firmware").fact, "");
}

TEST_F(DoctorTest, ItNamesWhoSharesTheInterrupt) {
  EXPECT_EQ(finding_on("sharing").level, Level::ok);
  testing::add_adapter(root, "0000:01:00.0", "1-4", "eth2");
  EXPECT_EQ(finding_on("sharing").fact, "it is shared by: 1-4 LAN, 2-1 LAN");
}

TEST_F(DoctorTest, AnInterruptOnALittleCoreIsAProblem) {
  testing::add_cores(root, {1400000, 1400000, 2000000, 2000000});
  root.file("/proc/interrupts", "CPU0 CPU1 CPU2 CPU3\n 46: 9 0 0 0 GICv2 72 Edge xhci_hcd");
  EXPECT_EQ(finding_on("cores").fact, "big cores 2,3; little cores 0,1");
  EXPECT_EQ(finding_on("affinity").fact, "it lands on CPU0, a little core");
}

TEST_F(DoctorTest, ASnapshotGivesTheSameFindingsAndHoldsNoSerialNumber) {
  for (const Ailment& ailment : ailments()) plant(ailment, root, live);
  root.file(net + "carrier_up_count", "9");
  root.file("/sys/bus/usb/devices/2-1/serial", "00E04C680001");
  const auto facts_of = [](const host::SystemFiles& files, const LiveFacts& facts) {
    std::vector<std::string> lines;
    for (const Finding& each : examine(files, facts, drivers::families())) {
      lines.push_back(each.subject + each.fact + each.fix.text());
    }
    return lines;
  };
  host::SystemFiles::Uses uses;
  const auto original = facts_of(root.files().noting(uses), live);
  const testing::FakeRoot copy;
  save_snapshot(copy.files().locate("/"), root.files(), uses, live);
  EXPECT_GT(original.size(), ailments().size());
  EXPECT_EQ(facts_of(copy.files(), load_live_facts(copy.files())), original);
  EXPECT_FALSE(copy.files().exists("/sys/bus/usb/devices/2-1/serial"));
}

TEST_F(DoctorTest, NamesAnAdapterThatPosesAsADriverDisc) {
  testing::FakeRoot bare;
  bare.file("/sys/bus/usb/devices/2-1/idVendor", "0bda");
  bare.file("/sys/bus/usb/devices/2-1/idProduct", "8151");
  const auto findings = examine(bare.files(), {{"irqbalance", "no"}}, drivers::families());
  ASSERT_FALSE(findings.empty());
  EXPECT_EQ(findings[0].level, Level::problem);
  EXPECT_THAT(findings[0].fact, HasSubstr("driver disc (0bda:8151)"));
  EXPECT_THAT(findings[0].fix.command,
              ::testing::StartsWith("sudo usb_modeswitch -v 0bda -p 8151"));
  EXPECT_EQ(std::ranges::count(findings, "adapters", &Finding::topic), 0);
}

TEST_F(DoctorTest, ExpectsTwoAndAHalfGigabitOfAnRtl8156) {
  root.file(usb + "idProduct", "8156");
  root.file(net + "speed", "2500");
  EXPECT_EQ(finding_on("link").level, Level::ok);
  root.file(net + "speed", "1000");
  EXPECT_THAT(fix_for("link"), HasSubstr("a 2.5 Gbit/s port"));
  live["2-1.link_restricted"] = "yes";
  EXPECT_THAT(fix_for("link"), HasSubstr("advertise 0x80000000002f"));
  live["2-1.family"] = "r8153";  // the chip itself said so
  EXPECT_EQ(finding_on("link").level, Level::ok);
}

TEST_F(DoctorTest, TakesCdcNcmForSlowButNotForHalfDuplex) {
  root.file(usb + "idProduct", "8156");
  root.link(usb + "2-1:0.0/driver", "cdc_ncm");
  root.file(net + "speed", "2500");
  root.file(net + "duplex", "half");
  EXPECT_EQ(finding_on("chip").level, Level::note);
  EXPECT_EQ(finding_on("link").level, Level::ok);
}

}  // namespace
}  // namespace usbeth::doctor
