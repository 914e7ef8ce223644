// The first cause that the medians support is named. Limits that no CPU could lift come first;
// power and heat come before a full core, because they are why it is full.
#include "report/bottleneck.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/wording.hpp"
#include "result/metrics.hpp"

namespace usbeth::report {
namespace {

constexpr double full_core_pct = 90;
// Bursts fill such a core part of the time.
constexpr double nearly_full_core_pct = 80;
constexpr double full_wire_pct = 95;
// An emulated wire may be unpaced, and then the link's speed limits nothing.
constexpr double overfull_wire_pct = 102;
// Adapters top out between 250 and 360 Mbit/s on USB 2's 480.
constexpr double full_usb2_share = 0.5;
constexpr double hot_celsius = 80;

enum class Limit { none, target, wire };

Limit limit_of(const Cell& cell, const std::string& way) {
  if (fills_wire(cell.median(way + "_ceiling_pct").value_or(0))) return Limit::wire;
  const auto target = cell.median(way + "_target_mbit");
  return target > 0 && cell.median(way + "_mbit") >= 0.95 * *target ? Limit::target : Limit::none;
}

// Over the directions that carried traffic: none if any is unlimited, else the wire before the
// target.
Limit limit_of(const Cell& cell) {
  Limit limit = Limit::target;
  for (const std::string way : {"tx", "rx"}) {
    if (cell.find(way + "_mbit") == nullptr) continue;
    const Limit this_way = limit_of(cell, way);
    if (this_way == Limit::none) return this_way;
    limit = std::max(limit, this_way);
  }
  return limit;
}

// ", mostly with iperf3", if one thing takes half of its busy time.
std::string main_use(const Cell& cell, unsigned cpu) {
  const auto share = [&](const char* kind) {
    return cell.median(fmt::format("cpu{}_{}_pct", cpu, kind)).value_or(0);
  };
  const double half = share("busy") / 2;
  if (share("irq") > half) return ", mostly with interrupts";
  if (share("irq") + share("softirq") > half) return ", mostly with softirq";
  const auto processes = cell.processes_on(cpu);
  return !processes.empty() && processes[0].second > half ? ", mostly with " + processes[0].first
                                                          : "";
}

Bottleneck find_full_core(const Cell& cell, double least_pct) {
  const auto& window = cell.first.run->window;
  const bool interrupted = cell.median("interrupt_core_pct") >= least_pct;
  const double load =
      cell.median(interrupted ? "interrupt_core_pct" : "busiest_core_pct").value_or(0);
  if (load < least_pct) return {};
  std::optional<unsigned> cpu = window ? result::interrupt_cpu(*window) : std::nullopt;
  if (const auto cpus = cell.cpus(); !interrupted && !cpus.empty()) {
    cpu = std::ranges::max(
        cpus, {}, [&](unsigned each) { return cell.median(fmt::format("cpu{}_busy_pct", each)); });
  }
  std::string core = interrupted ? "the interrupt's core" : "one core";
  if (cpu) core = interrupted ? fmt::format("{} (CPU{})", core, *cpu) : fmt::format("CPU{}", *cpu);
  return {
      interrupted ? "interrupt-core" : "core",
      fmt::format("{} is {}{}", core,
                  load >= full_core_pct ? "full" : fmt::format("nearly full ({})", percent(load)),
                  cpu ? main_use(cell, *cpu) : "")};
}

}  // namespace

bool fills_wire(double ceiling_pct) {
  return ceiling_pct >= full_wire_pct && ceiling_pct <= overfull_wire_pct;
}

bool ran_hot(const Cell& cell) {
  if (const auto throttled = cell.median("throttled"))
    return *throttled > 0 &&
           !(cell.median("under_voltage") > 0 && cell.median("highest_celsius") < hot_celsius);
  if (cell.median("highest_celsius") < hot_celsius) return false;
  const auto lowest = cell.median("lowest_mhz");
  return lowest && std::ranges::any_of(
                       cell.first.result->machine.cores,
                       [&](const result::Core& core) { return core.max_mhz > *lowest / 0.95; });
}

Bottleneck find_bottleneck(const Cell& cell) {
  const auto mbit = cell.median("total_mbit");
  if (!mbit) return {};
  const result::AdapterSetup* adapter = cell.adapter();
  const Limit limit = limit_of(cell);
  if (limit == Limit::wire && adapter != nullptr) {
    return {"wire", adapter->link_mbit < 1000
                        ? fmt::format("the wire is full, at a link of only {} Mbit/s",
                                      number(adapter->link_mbit.value_or(0)))
                        : "the wire is full"};
  }
  if (limit == Limit::target) return {"offered", "all that was offered arrived"};
  if (adapter != nullptr && adapter->usb_mbit && *adapter->usb_mbit <= 480 &&
      *mbit >= full_usb2_share * *adapter->usb_mbit && *mbit <= *adapter->usb_mbit) {
    return {"usb2", "USB 2 is full; use a USB 3 port and cable"};
  }
  if (cell.median("under_voltage") > 0) return {"power", "under-voltage slows the CPU"};
  if (ran_hot(cell)) return {"heat", "heat slows the CPU"};
  for (const double least_pct : {full_core_pct, nearly_full_core_pct}) {
    if (Bottleneck core = find_full_core(cell, least_pct); !core.kind.empty()) return core;
  }
  if (cell.median("pause_frames") > 0) return {"pause", "PAUSE frames hold the sender back"};
  const auto busiest = cell.median("busiest_core_pct");
  if (!busiest) return {};
  return {"elsewhere",
          fmt::format("neither a core nor the wire is full (the busiest core is at {}), "
                      "so look at the adapter, the path or the far end",
                      percent(*busiest))};
}

}  // namespace usbeth::report
