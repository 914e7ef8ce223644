// The first cause that the figures support is named. Limits that no CPU could lift come first;
// power and heat come before a full core, because they are why it is full.
#include "observe/limit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "observe/cpu_shares.hpp"

namespace usbeth::observe {
namespace {

constexpr double full_core_pct = 90;
// Bursts fill such a core part of the time.
constexpr double nearly_full_core_pct = 80;
constexpr double full_wire_pct = 95;
// An emulated wire may be unpaced, and then the link's speed limits nothing.
constexpr double overfull_wire_pct = 102;
// Adapters top out between 250 and 360 Mbit/s on USB 2's 480.
constexpr double full_usb2_share = 0.5;

Limit find_full_core(const Load& load, double least_pct) {
  const bool interrupted = load.interrupt_core && load.interrupt_core->busy_pct >= least_pct;
  const auto& core = interrupted ? load.interrupt_core : load.busiest_core;
  if (!core || core->busy_pct < least_pct) return {};
  std::string words = interrupted ? "the interrupt's core" : "one core";
  if (const auto cpu = core->cpu)
    words = interrupted ? fmt::format("{} (CPU{})", words, *cpu) : fmt::format("CPU{}", *cpu);
  words += core->busy_pct >= full_core_pct
               ? " is full"
               : fmt::format(" is nearly full ({:.0f}%)", std::round(core->busy_pct));
  if (!core->main_use.empty()) words += ", mostly with " + core->main_use;
  return {interrupted ? "interrupt-core" : "core", words};
}

Load::Core load_on(const CpuTime& cpu) {
  const CpuShares shares = shares_of(cpu);
  CoreUse use{percent_busy(cpu), shares[0].value_or(0), shares[1].value_or(0)};
  for (const auto& [name, seconds] : cpu.processes) {
    const double percent = 100 * seconds / cpu.total_seconds;
    if (percent <= use.process_pct) continue;
    use.process = name;
    use.process_pct = percent;
  }
  return {cpu.cpu, use.busy, main_use(use)};
}

}  // namespace

bool fills_wire(double wire_pct) {
  return wire_pct >= full_wire_pct && wire_pct <= overfull_wire_pct;
}

std::string main_use(const CoreUse& use) {
  const double half = use.busy / 2;
  if (use.irq > half) return "interrupts";
  if (use.irq + use.softirq > half) return "softirq";
  return use.process_pct > half ? use.process : "";
}

Limit find_limit(const Load& load) {
  const auto is_full = [](const Load::Direction& way) { return fills_wire(way.wire_pct); };
  const auto is_capped = [&](const Load::Direction& way) {
    return is_full(way) || way.all_arrived;
  };
  const auto [link_mbit, usb_mbit] = load.speeds;
  if (!load.directions.empty() && std::ranges::all_of(load.directions, is_capped)) {
    if (std::ranges::none_of(load.directions, is_full))
      return {"offered", "all that was offered arrived"};
    return {"wire", link_mbit && *link_mbit < 1000
                        ? fmt::format("the wire is full, at a link of only {:g} Mbit/s", *link_mbit)
                        : "the wire is full"};
  }
  if (usb_mbit && *usb_mbit <= 480 && load.mbit >= full_usb2_share * *usb_mbit &&
      load.mbit <= *usb_mbit) {
    return {"usb2", "USB 2 is full"};
  }
  if (load.under_voltage) return {"power", "under-voltage slows the CPU"};
  if (load.hot) return {"heat", "heat slows the CPU"};
  for (const double least_pct : {full_core_pct, nearly_full_core_pct}) {
    if (Limit core = find_full_core(load, least_pct); !core.kind.empty()) return core;
  }
  if (load.paused) return {"pause", "PAUSE frames hold the sender back"};
  if (!load.busiest_core) return {};
  return {"elsewhere",
          fmt::format("neither a core nor the wire is full (the busiest core is at {:.0f}%), "
                      "so look at the adapter, the path or the far end",
                      std::round(load.busiest_core->busy_pct))};
}

std::optional<Load> load_of(const Window& window, const Speeds& speeds) {
  constexpr double fcs_preamble_and_gap = 24;
  constexpr double least_mbit = 1;
  // The way back takes up to 6% as much for acknowledgements, which are no load of their own.
  constexpr double least_share = 0.1;
  if (window.seconds <= 0) return std::nullopt;
  const auto mbit = [&](const Traffic& way, double bytes_per_frame) {
    const auto frames = static_cast<double>(frames_of(way).value_or(0));
    return (static_cast<double>(way.bytes.value_or(0)) + frames * bytes_per_frame) * 8e-6 /
           window.seconds;
  };
  Load load{.mbit = mbit(window.rx, 0) + mbit(window.tx, 0),
            .speeds = speeds,
            .paused = window.rx.pause_frames > 0U || window.tx.pause_frames > 0U};
  if (load.mbit < least_mbit) return std::nullopt;
  const double rx = mbit(window.rx, fcs_preamble_and_gap),
               tx = mbit(window.tx, fcs_preamble_and_gap);
  for (const double on_wire : {rx, tx}) {
    if (speeds.link_mbit && on_wire >= least_share * std::max(rx, tx))
      load.directions.push_back({100 * on_wire / *speeds.link_mbit});
  }
  if (window.cpus.empty()) return load;
  load.busiest_core = load_on(std::ranges::max(window.cpus, {}, percent_busy));
  const CpuTime interrupted = std::ranges::max(window.cpus, {}, &CpuTime::controller_interrupts);
  const auto interrupts = static_cast<double>(interrupted.controller_interrupts.value_or(0));
  if (interrupts >= many_interrupts_a_second * window.seconds)
    load.interrupt_core = load_on(interrupted);
  return load;
}

}  // namespace usbeth::observe
