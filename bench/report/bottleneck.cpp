// Puts a cell's medians into the form that observe::find_limit judges.
#include "report/bottleneck.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "result/metrics.hpp"

namespace usbeth::report {
namespace {

constexpr double hot_celsius = 80;

std::optional<observe::Load::Core> core_load(const Cell& cell, const char* metric,
                                             std::optional<unsigned> cpu) {
  const auto busy = cell.median(metric);
  if (!busy) return std::nullopt;
  if (!cpu) return observe::Load::Core{.busy_pct = *busy};
  const auto share = [&](const char* kind) {
    return cell.median(fmt::format("cpu{}_{}_pct", *cpu, kind)).value_or(0);
  };
  observe::CoreUse use{share("busy"), share("irq"), share("softirq")};
  if (const auto processes = cell.processes_on(*cpu); !processes.empty())
    std::tie(use.process, use.process_pct) = processes[0];
  return observe::Load::Core{cpu, *busy, main_use(use)};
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
  observe::Load load{.mbit = *mbit,
                     .under_voltage = cell.median("under_voltage") > 0,
                     .hot = ran_hot(cell),
                     .paused = cell.median("pause_frames") > 0};
  if (const auto* adapter = cell.adapter()) load.speeds = {adapter->link_mbit, adapter->usb_mbit};
  for (const std::string way : {"tx", "rx"}) {
    if (cell.find(way + "_mbit") == nullptr) continue;
    const auto target = cell.median(way + "_target_mbit");
    load.directions.push_back({cell.median(way + "_ceiling_pct").value_or(0),
                               target > 0 && cell.median(way + "_mbit") >= 0.95 * *target});
  }
  const auto& window = cell.first.run->window;
  std::optional<unsigned> cpu = window ? result::interrupt_cpu(*window) : std::nullopt;
  load.interrupt_core = core_load(cell, "interrupt_core_pct", cpu);
  if (const auto cpus = cell.cpus(); !cpus.empty()) {
    cpu = std::ranges::max(
        cpus, {}, [&](unsigned each) { return cell.median(fmt::format("cpu{}_busy_pct", each)); });
  }
  load.busiest_core = core_load(cell, "busiest_core_pct", cpu);
  Bottleneck limit = find_limit(load);
  if (limit.kind != "elsewhere" || !cell.first.run->requests) return limit;
  return {"round-trip", "no core is full, and each request waits for its answer"};
}

}  // namespace usbeth::report
