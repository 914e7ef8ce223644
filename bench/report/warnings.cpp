// Reasons to doubt a figure or a comparison.
#include <fmt/core.h>

#include <algorithm>

#include "report/analysis.hpp"
#include "report/bottleneck.hpp"
#include "report/groups.hpp"
#include "report/setup.hpp"
#include "result/metrics.hpp"

namespace usbeth::report {
namespace {

// An ordered set: only the keys count.
using Warnings = Groups<std::string, bool>;

bool should_agree(Scope scope, const Cell& a, const Cell& b) {
  const auto chip = [](const Cell& cell) {
    return cell.adapter() != nullptr ? result::chip_name(*cell.adapter()) : "";
  };
  if (scope == Scope::same_chip) return chip(a) == chip(b);
  if (scope == Scope::same_driver) return chip(a) == chip(b) && a.driver == b.driver;
  return scope != Scope::none;
}

// A fact that only one side recorded is no difference.
void compare_setups(Warnings& warnings, const Pair& pair, const Sample& sample,
                    const std::string& between) {
  std::map<std::string, Fact> theirs;
  for (const Fact& fact : facts_of(pair.reference->first)) theirs.emplace(fact.name, fact);
  if (sample.result->emulated != pair.reference->first.result->emulated) {
    warnings[between + " cannot be compared: only one is emulated."];
  }
  for (const Fact& fact : facts_of(sample)) {
    const auto other = theirs.find(fact.name);
    if (other != theirs.end() && other->second.value != fact.value &&
        should_agree(std::min(fact.scope, other->second.scope), *pair.cell, *pair.reference)) {
      warnings[fmt::format("{} differ in {}: {} against {}.", between, fact.name, fact.value,
                           other->second.value)];
    }
  }
}

void warn_of_setups(Warnings& warnings, const Analysis& analysis) {
  for (const Pair& pair : analysis.drivers) {
    compare_setups(warnings, pair, pair.cell->first,
                   fmt::format("On {}, {} and {}", pair.cell->subject, pair.cell->label,
                               pair.reference->label));
  }
  for (const Pair& pair : analysis.adapters) {
    compare_setups(warnings, pair, pair.cell->first,
                   pair.cell->subject + " and " + pair.reference->subject);
  }
  for (const Pair& pair : analysis.baseline)
    compare_setups(warnings, pair, pair.cell->first, pair.cell->subject + " and the baseline");
  for (const Cell& cell : analysis.cells) {
    for (const Sample& sample : cell.good) {
      if (sample.result != cell.first.result)
        compare_setups(warnings, {&cell, &cell}, sample, "The pooled results for " + cell.subject);
    }
  }
}

void warn_of_conditions(Warnings& warnings, const Cell& cell) {
  const auto ever = [&](std::string_view metric) {
    return cell.find(metric) != nullptr && cell.find(metric)->most > 0;
  };
  const result::AdapterSetup* adapter = cell.adapter();
  if (adapter == nullptr && !cell.first.result->adapters.empty()) {
    warnings[fmt::format("The result does not describe {}, so its set-up is unknown.",
                         cell.subject)];
  }
  if (adapter != nullptr && adapter->usb_mbit && *adapter->usb_mbit <= 480) {
    warnings[fmt::format("{} ran at a USB speed of {} Mbit/s, too slow for gigabit Ethernet.",
                         cell.subject, number(*adapter->usb_mbit))];
  }
  if (ever("under_voltage"))
    warnings[fmt::format(
        "The board had under-voltage while {} was measured; use a stronger supply.", cell.subject)];
  if (ever("throttled") || ran_hot(cell))
    warnings[fmt::format("The CPU was throttled while {} was measured.", cell.subject)];
  if (ever("recoveries"))
    warnings[fmt::format("{}: the driver had to recover the adapter during {}.", cell.who(),
                         cell.test())];
  if (ever("traced_lost_events"))
    warnings[fmt::format("{}: a trace lost events, so its counts are too low.", cell.who())];
  // An idle controller has a few interrupts a second.
  if (const auto rate = cell.median("neighbour_interrupts_per_s"); rate && *rate < 50) {
    warnings[fmt::format(
        "Alone, the neighbour raised next to no interrupts on the controller of {}. It may use "
        "another, or read from the cache; for dd, add iflag=direct.",
        cell.subject)];
  }
  if (ever("traced_errors"))
    warnings[fmt::format("{}: URBs ended in errors during {}.", cell.who(), cell.test())];
}

void warn_of_scatter(Warnings& warnings, const std::vector<Pair>& pairs) {
  for (const Pair& pair : pairs) {
    const auto ratio = pair.ratio(pair.cell->headline());
    if (ratio && ratio->difference == Difference::inconclusive) {
      warnings["Some runs scatter so widely that they are inconclusive; use more or longer runs."];
    }
  }
}

}  // namespace

Strings write_warnings(const Analysis& analysis) {
  Warnings warnings;
  for (const Input& input : analysis.inputs) {
    if (!input.result.complete)
      warnings[fmt::format("{} is incomplete: the benchmark stopped early.",
                           input.name.empty() ? "The result" : input.name)];
  }
  warn_of_setups(warnings, analysis);
  for (const auto* pairs : {&analysis.drivers, &analysis.adapters, &analysis.baseline})
    warn_of_scatter(warnings, *pairs);
  for (const Cell& cell : analysis.cells) warn_of_conditions(warnings, cell);
  const auto has_figures = [](const Cell& cell) { return !cell.good.empty(); };
  const auto was_repeated = [&](const Pair& pair) {
    return has_figures(*pair.cell) || pair.cell->status() == "failed";
  };
  const auto unmatched = std::ranges::count_if(analysis.baseline_cells, has_figures) -
                         std::ranges::count_if(analysis.baseline, was_repeated);
  if (unmatched > 0)
    warnings[fmt::format("{} of the baseline's measurements were not repeated.", unmatched)];
  return warnings.keys();
}

}  // namespace usbeth::report
