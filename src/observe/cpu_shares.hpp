// A core's busy time by its kind, for those who show it.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "observe/window.hpp"

namespace usbeth::observe {

inline constexpr std::array<std::string_view, 4> cpu_time_kinds{"irq", "softirq", "system", "user"};
using CpuShares = std::array<std::optional<double>, cpu_time_kinds.size()>;

inline double percent_busy(const CpuTime& cpu) {
  return cpu.total_seconds > 0 ? 100 * cpu.busy_seconds / cpu.total_seconds : 0;
}

// In percent of the window. Busy time is exact and the kinds are sampled, so where they exceed it
// they are scaled down. Where they fall short, the ticks have missed the rest.
inline CpuShares shares_of(const CpuTime& cpu) {
  CpuShares shares{cpu.irq_seconds, cpu.softirq_seconds, cpu.system_seconds, cpu.user_seconds};
  double sampled = 0;
  for (const auto& share : shares) sampled += share.value_or(0);
  const double fit = sampled > cpu.busy_seconds ? cpu.busy_seconds / sampled : 1;
  for (auto& share : shares) {
    if (share) share = cpu.total_seconds > 0 ? 100 * fit * *share / cpu.total_seconds : 0;
  }
  return shares;
}

inline std::string_view sampling_note(bool times_interrupts) {
  return times_interrupts
             ? "The kernel times irq and softirq, and samples the rest at its tick."
             : "Sampled at the kernel's tick; an interrupt counts as what it interrupts.";
}

}  // namespace usbeth::observe
