#include "boards.hpp"
#include "host/cpus.hpp"
#include "host/health.hpp"
#include "host/net_counters.hpp"

namespace usbeth::host {
namespace {

using namespace std::chrono_literals;

std::string kinds_of_cores(std::initializer_list<int> max_khz) {
  const testing::FakeRoot root;
  testing::add_cores(root, max_khz);
  std::string kinds;
  for (const auto& core : list_cores(root.files())) kinds += name_of(core.kind).front();
  return kinds;
}

TEST(Cores, BigAndLittleAreToldApartButAFavouredCoreIsNeither) {
  EXPECT_EQ(kinds_of_cores({1416000, 1416000, 1800000}), "llb");
  EXPECT_EQ(kinds_of_cores({4500000, 4700000}), "uu");
}

TEST(Cores, ListsAndMasksFollowTheKernel) {
  EXPECT_THAT(parse_cpu_list("0-2,5,7-4000000000"), ::testing::ElementsAre(0, 1, 2, 5));
  EXPECT_EQ(format_cpu_mask({1, 2, 3, 33}), "2,0000000e");
  EXPECT_EQ(format_cpu_mask({}), "0");
  EXPECT_THAT(parse_cpu_mask("2,0000000e"), ::testing::ElementsAre(1, 2, 3, 33));
  EXPECT_THAT(parse_cpu_mask("00"), ::testing::IsEmpty());
}

TEST(Cores, ATypedListIsReadWholeOrNotAtAll) {
  EXPECT_EQ(parse_whole_cpu_list("2"), std::vector{2U});
  EXPECT_EQ(parse_whole_cpu_list("1-2,5"), (std::vector{1U, 2U, 5U}));
  EXPECT_EQ(parse_whole_cpu_list("1, 3"), (std::vector{1U, 3U}));
  for (const char* text :
       {"", "1,", ",1", "1,,2", "1,x", "3-1", "-1", "1-", "1-2-3", "1 2", "1.5", "2x", "0-99999"}) {
    EXPECT_EQ(parse_whole_cpu_list(text), std::nullopt) << text;
  }
}

TEST(CpuTimes, BusyTimeIncludesWhatTheTickMissed) {
  const testing::FakeRoot root;
  root.file("/proc/stat", "cpu 9 9 9 9\ncpu0 0 0 0 100 0 0 0 0\ncpu2 0 0 0 100 0 0 0 0");
  const auto before = read_cpu_times(root.files(), 5s);
  root.file("/proc/stat", "cpu0 1 0 0 120 5 0 2 5\ncpu1 1 1 1 1\ncpu2 0 0 0 201 0 0 0 0");
  const auto loads = load_between(before, read_cpu_times(root.files(), 6s));
  ASSERT_EQ(loads.size(), 2U);
  EXPECT_EQ(loads[0].busy, 700ms);
  EXPECT_EQ(loads[0].softirq, 20ms);
  EXPECT_EQ(loads[1].busy, 0ms);
  EXPECT_EQ(loads[1].total, 1s);
}

TEST(CpuTimes, ASingleCoreIsTimedInNanoseconds) {
  const testing::FakeRoot root;
  root.file("/proc/stat", "cpu0 0 0 0 100 0 0 0 0");
  const auto read = [&](int now, int idle) {
    root.file("/proc/timer_list", fmt::format("now at {} nsecs\n  .idle_sleeptime : {} nsecs\n"
                                              "  .iowait_sleeptime: 7 nsecs",
                                              now, idle));
    return read_cpu_times(root.files());
  };
  const auto before = read(1000, 100);
  EXPECT_EQ(before.source, "/proc/timer_list");
  EXPECT_EQ(load_between(before, read(2000, 477)).at(0).busy, 623ns);
}

TEST(Health, APiTellsOfThePresentAndNotThePast) {
  const testing::FakeRoot root;
  EXPECT_EQ(read_health(root.files()).throttled, std::nullopt);
  const std::string flags = "/sys/devices/platform/soc/soc:firmware/get_throttled";
  for (const auto& [text, throttled, under_voltage] :
       {std::tuple{"50000", false, false}, {"50005", true, true}, {"80008", true, false}}) {
    root.file(flags, text);
    EXPECT_EQ(read_health(root.files()).throttled, throttled) << text;
    EXPECT_EQ(read_health(root.files()).under_voltage, under_voltage) << text;
  }
}

TEST(Health, MainlineKernelsTellThroughThermalAndHwmon) {
  const testing::FakeRoot root;
  const auto device = [&](const std::string& name, const char* type, const char* file,
                          const char* value) {
    root.file("/sys/class/thermal/" + name + "/type", type);
    root.file("/sys/class/thermal/" + name + file, value);
  };
  device("thermal_zone0", "gpu-thermal", "/temp", "90000");
  device("thermal_zone1", "cpu-thermal", "/temp", "85500");
  device("cooling_device0", "pwm-fan", "/cur_state", "3");
  device("cooling_device1", "cpufreq-cpu0", "/cur_state", "0");
  root.file("/sys/class/hwmon/hwmon1/name", "rpi_volt");
  root.file("/sys/class/hwmon/hwmon1/in0_lcrit_alarm", "1");
  const Health health = read_health(root.files());
  EXPECT_EQ(health.celsius, 85.5);
  EXPECT_EQ(health.throttled, false);
  EXPECT_EQ(health.under_voltage, true);
  device("cooling_device1", "cpufreq-cpu0", "/cur_state", "2");
  EXPECT_EQ(read_health(root.files()).throttled, true);
}

TEST(StackCounters, CoresAndBothFamiliesAreAddedUp) {
  const testing::FakeRoot root;
  root.file("/proc/net/softnet_stat", "000000ff 00000010 00000001\n000000ff 0000000a 00000002");
  root.file("/proc/net/snmp",
            "Tcp: MaxConn RetransSegs\nTcp: -1 4\nUdp: InErrors RcvbufErrors\nUdp: 9 5\n"
            "UdpLite: RcvbufErrors\nUdpLite: 100");
  root.file("/proc/net/snmp6", "Udp6RcvbufErrors   \t2");
  const auto counters = read_stack_counters(root.files());
  EXPECT_EQ(counters.backlog_drops, 26U);
  EXPECT_EQ(counters.udp_receive_overflows, 7U);
}

}  // namespace
}  // namespace usbeth::host
