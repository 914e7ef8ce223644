// The machine's cores: what they are, and how busy.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/system_files.hpp"

namespace usbeth::host {

// Such as "0-2,5". It stops at the first invalid part.
std::vector<unsigned> parse_cpu_list(std::string_view text);
// The same for what a user typed: nothing unless all of it is valid.
std::optional<std::vector<unsigned>> parse_whole_cpu_list(std::string_view text);
// As rps_cpus and smp_affinity take it: hexadecimal, with a comma after each 32 bits.
std::string format_cpu_mask(const std::vector<unsigned>& cpus);
std::vector<unsigned> parse_cpu_mask(std::string_view mask);

enum class CoreKind { uniform, little, big };
std::string_view name_of(CoreKind kind);

struct Core {
  unsigned cpu = 0;
  CoreKind kind = CoreKind::uniform;
  std::optional<std::uint64_t> max_khz;
  std::string governor;  // empty without frequency scaling
};

// Those that are online, in order.
std::vector<Core> list_cores(const SystemFiles& files = {});
// In sysfs, with a slash at its end.
std::string clock_folder(unsigned cpu);
std::optional<std::uint64_t> current_khz(unsigned cpu, const SystemFiles& files);

struct CpuTimes {
  using Time = std::chrono::nanoseconds;
  struct Cpu {
    Time idle{};  // with time spent waiting for I/O, or stolen by a hypervisor
    // These four are sampled at the tick on most kernels, so they are only estimates.
    Time user{}, system{}, irq{}, softirq{};
  };
  Time at{};                // on the monotonic clock
  std::string_view source;  // of `idle`: "/proc/timer_list" (1 ns) or "/proc/stat" (10 ms)
  std::map<unsigned, Cpu> cpus;

  // A tick never lands in an interrupt, so `irq` stays 0 unless the kernel times them.
  bool times_interrupts() const;
};

CpuTimes read_cpu_times(const SystemFiles& files = {},
                        CpuTimes::Time now = std::chrono::steady_clock::now().time_since_epoch());

struct CpuLoad {
  unsigned cpu = 0;
  CpuTimes::Time total{}, busy{};
  CpuTimes::Time user{}, system{}, irq{}, softirq{};
};

// For the cores that were online both times.
std::vector<CpuLoad> load_between(const CpuTimes& before, const CpuTimes& after);

}  // namespace usbeth::host
