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
constexpr double full_wire_pct = 95;
// An emulated wire may be unpaced, and then the link's speed limits nothing.
constexpr double overfull_wire_pct = 102;
// Adapters top out between 250 and 360 Mbit/s on USB 2's 480.
constexpr double full_usb2_share = 0.5;
constexpr double hot_celsius = 80;

enum class Limit { none, target, wire };

Limit limit_of(const Cell& cell, const std::string& way) {
  const double share = cell.median(way + "_ceiling_pct").value_or(0);
  if (share >= full_wire_pct && share <= overfull_wire_pct) return Limit::wire;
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

Bottleneck find_full_core(const Cell& cell) {
  const auto& window = cell.first.run->window;
  if (cell.median("interrupt_core_pct") >= full_core_pct) {
    const auto cpu = window ? result::interrupt_cpu(*window) : std::nullopt;
    return {"interrupt-core", cpu ? fmt::format("the interrupt's core (CPU{}) is full", *cpu)
                                  : "the interrupt's core is full"};
  }
  if (cell.median("busiest_core_pct") < full_core_pct) return {};
  if (!window || window->cpus.empty()) return {"core", "one core is full"};
  const auto busy = [&](const result::CpuTime& core) {
    return cell.median(fmt::format("cpu{}_busy_pct", core.cpu));
  };
  return {"core", fmt::format("CPU{} is full", std::ranges::max(window->cpus, {}, busy).cpu)};
}

}  // namespace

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
  if (Bottleneck core = find_full_core(cell); !core.kind.empty()) return core;
  if (cell.median("pause_frames") > 0) return {"pause", "PAUSE frames hold the sender back"};
  if (cell.find("busiest_core_pct") == nullptr) return {};
  return {"elsewhere",
          "neither a core nor the wire is full, so look at the adapter, the path or the far end"};
}

}  // namespace usbeth::report
