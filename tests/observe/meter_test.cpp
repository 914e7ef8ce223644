#include "observe/meter.hpp"

#include "../host/boards.hpp"

namespace usbeth::observe {
namespace {

using ::testing::ElementsAre;
using testing::FakePi;

TEST_F(FakePi, AWindowSurvivesAWrapAndLeavesOutAReset) {
  const std::string statistics = "/sys/class/net/eth1/statistics/";
  root_.file("/proc/stat", "cpu0 0 0 0 0\ncpu1 0 0 0 0");
  root_.file("/sys/bus/usb/devices/2-1/urbnum", "-10");
  root_.file(statistics + "rx_packets", "100");
  root_.file(statistics + "tx_packets", "100");
  root_.file(statistics + "rx_dropped", "1");
  const Meter meter("eth1", files_);
  const Sample start = meter.start();
  root_.file("/proc/interrupts",
             "46: 4 2 0 0 MSI 1 Edge xhci_hcd\n47: 9 9 9 9 MSI 2 Edge xhci_hcd");
  root_.file("/sys/bus/usb/devices/2-1/urbnum", "15");
  root_.file(statistics + "rx_packets", "170");
  root_.file(statistics + "tx_packets", "3");
  root_.file(statistics + "rx_dropped", "4");

  const Window window = meter.window(start, meter.stop());
  EXPECT_EQ(window.cpus.at(0).controller_interrupts, 10U);
  EXPECT_EQ(window.cpus.at(1).controller_interrupts, 2U);
  EXPECT_EQ(window.urbs, 25U);
  EXPECT_EQ(window.rx.frames, 70U);
  EXPECT_EQ(window.rx.pause_frames, std::nullopt);
  EXPECT_EQ(window.tx.packets, std::nullopt);
  EXPECT_EQ(window.drops.at("rx_interface"), 3U);
}

TEST_F(FakePi, AWindowSplitsEachCoreByKindAndByProcess) {
  const auto thread = [&](const std::string& folder, const char* name, int ticks, int threads,
                          int cpu) {
    std::string fields = "1 (" + std::string(name) + ") R";
    for (int column = 1; column <= 40; ++column) {
      fields += " " + std::to_string(column == 12   ? ticks
                                     : column == 17 ? threads
                                     : column == 36 ? cpu
                                                    : 0);
    }
    root_.file("/proc/" + folder + "/stat", fields);
  };
  root_.file("/proc/stat", "cpu0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0");
  thread("7/task/7", "a) b", 500, 1, 0);
  const Meter meter("eth1", files_);
  Sample start = meter.start();
  start.cpu_times.at -= std::chrono::seconds(1);
  root_.file("/proc/stat", "cpu0 10 5 20 0 0 0 40\ncpu1 0 0 0 0 0 0 0");
  thread("7", "a) b", 9000, 1, 0);  // with threads that have ended
  thread("7/task/7", "a) b", 525, 1, 0);
  thread("8/task/8", "iperf3", 50, 2, 0);
  thread("8/task/9", "worker", 25, 2, 1);

  const auto cpus = meter.window(start, meter.stop()).cpus;
  const CpuTime& first = cpus.at(0);
  EXPECT_EQ(std::tuple(first.user_seconds, first.system_seconds, first.softirq_seconds),
            std::tuple(0.15, 0.2, 0.4));
  EXPECT_EQ(first.irq_seconds, std::nullopt);
  EXPECT_THAT(first.processes, ElementsAre(std::pair("a) b", 0.25), std::pair("iperf3", 0.5)));
  EXPECT_THAT(cpus.at(1).processes, ElementsAre(std::pair("iperf3", 0.25)));

  root_.file("/proc/stat", "cpu0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 3 0");
  EXPECT_EQ(meter.window(start, meter.stop()).cpus.at(0).irq_seconds, 0);
}

TEST_F(FakePi, AHealthSampleHasEachClockAndAnyThrottlingSinceTheLast) {
  const std::string events = "/sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count";
  root_.file(events, "5");
  Meter meter("eth1", files_);
  EXPECT_THAT(meter.sample_health(0).cpu_mhz, ElementsAre(600, 600, 600, 600));
  root_.file(events, "6");
  EXPECT_EQ(meter.sample_health(1).throttled, true);
  EXPECT_EQ(meter.sample_health(2).throttled, false);
}

}  // namespace
}  // namespace usbeth::observe
