#include "report/comparisons.hpp"

#include <fmt/core.h>

#include <set>

#include "report/wording.hpp"

namespace usbeth::report {
namespace {

// Few or scattered runs give an interval that says little, so for a figure that is usually steady
// it is enough that even the best run is worse than the baseline's worst.
bool is_regression(const Change& change, double tolerance_pct) {
  const Summary& now = *change.pair.cell->find(change.metric);
  const Summary& before = *change.pair.reference->find(change.metric);
  const Measure& measure = measure_of(change.metric);
  const auto beyond_tolerance = [&](double ratio) {
    return 100 * (measure.higher_is_better ? 1 - ratio : ratio - 1) > tolerance_pct;
  };
  if (change.ratio->clear()) return change.ratio->value && beyond_tolerance(*change.ratio->value);
  const bool steady = change.metric.ends_with("_mbit") || change.metric == "instructions_per_byte";
  return steady && beyond_tolerance(measure.higher_is_better ? now.most / before.least
                                                             : now.least / before.most);
}

}  // namespace

std::optional<Ratio> Pair::ratio(std::string_view metric) const {
  const Summary* mine = cell->find(metric);
  const Summary* theirs = reference->find(metric);
  if (mine == nullptr || theirs == nullptr) return {};
  Ratio ratio = ratio_of(*mine, *theirs);
  ratio.of_medians =
      quotient(cell->shown(metric).value_or(0), reference->shown(metric).value_or(0));
  return ratio;
}

std::vector<Pair> pair_drivers(const std::vector<Cell>& cells) {
  std::map<std::string, std::string> reference_drivers;
  std::map<Strings, const Cell*> index;
  for (const Cell& cell : cells) {
    std::string& driver = reference_drivers.emplace(cell.subject, cell.driver).first->second;
    if (cell.driver == "kernel") driver = cell.driver;
    index[{cell.subject, cell.driver, cell.series, cell.point()}] = &cell;
  }
  std::vector<Pair> pairs;
  for (const Cell& cell : cells) {
    const std::string& driver = reference_drivers[cell.subject];
    auto found = index.find({cell.subject, driver, cell.series, cell.point()});
    // The kernel's driver has no part in a sweep over one of usbeth's options.
    if (found == index.end()) found = index.find({cell.subject, driver, cell.series, ""});
    if (cell.driver != driver && found != index.end() && !cell.good.empty() &&
        !found->second->good.empty()) {
      pairs.push_back({&cell, found->second});
    }
  }
  return pairs;
}

std::vector<Pair> pair_adapters(const std::vector<Cell>& cells) {
  std::map<Strings, const Cell*> firsts;
  std::vector<Pair> pairs;
  for (const Cell& cell : cells) {
    if (cell.good.empty()) continue;
    const Strings key{cell.driver, cell.series, cell.point(), cell.counted() ? "counted" : ""};
    const auto [first, fresh] = firsts.emplace(key, &cell);
    if (!fresh) pairs.push_back({&cell, first->second});
  }
  return pairs;
}

std::vector<Pair> pair_points(const std::vector<Cell>& cells) {
  const auto all_but = [](const Cell& cell, const std::string& parameter) {
    Strings key{parameter, cell.subject, cell.driver, cell.first.run->workload.name};
    for (const auto& [name, value] : cell.settings()) {
      if (name != parameter) append(key, {name, value});
    }
    return key;
  };
  std::set<std::string> parameters;
  for (const Cell& cell : cells) {
    if (cell.sweep) parameters.insert(cell.sweep->parameter);
  }
  std::map<Strings, const Cell*> references;
  for (const Cell& cell : cells) {
    for (const std::string& parameter : parameters) {
      const bool is_point = cell.sweep && cell.sweep->parameter == parameter;
      if (!is_point && !cell.good.empty()) references.emplace(all_but(cell, parameter), &cell);
    }
  }
  std::vector<Pair> pairs;
  for (const Cell& cell : cells) {
    if (!cell.sweep || cell.good.empty()) continue;
    const auto [reference, fresh] = references.emplace(all_but(cell, cell.sweep->parameter), &cell);
    if (!fresh) pairs.push_back({&cell, reference->second});
  }
  return pairs;
}

std::vector<Pair> pair_with_baseline(const std::vector<Cell>& cells,
                                     const std::vector<Cell>& baseline) {
  std::map<Strings, const Cell*> index;
  for (const Cell& cell : baseline) {
    if (!cell.good.empty())
      index.emplace(Strings{cell.device, cell.driver, cell.series, cell.point()}, &cell);
  }
  std::vector<Pair> pairs;
  for (const Cell& cell : cells) {
    const auto found = index.find({cell.device, cell.driver, cell.series, cell.point()});
    if (found != index.end() && cell.counted() == found->second->counted())
      pairs.push_back({&cell, found->second});
  }
  return pairs;
}

std::string Change::sentence() const {
  const std::string where = fmt::format("{}, {}", pair.cell->who(), pair.cell->test());
  if (!ratio) return where + ": it ran in the baseline, and now fails.";
  const Measure& measure = measure_of(metric);
  return fmt::format("{}: the {} went from {} to {} {}, {}.", where, measure.name,
                     number(*pair.reference->median(metric)), number(*pair.cell->median(metric)),
                     measure.unit,
                     ratio->clear() ? judged(*ratio) : times(*ratio) + ", worse in every run");
}

std::vector<Change> find_changes(const std::vector<Pair>& pairs, double tolerance_pct) {
  std::vector<Change> changes;
  for (const Pair& pair : pairs) {
    if (pair.cell->status() == "failed")
      changes.push_back({pair, pair.reference->headline(), {}, true});
    for (const char* metric :
         {"tx_mbit", "rx_mbit", "rtt_p99_ms", "cores_per_gbit", "instructions_per_byte"}) {
      Change change{pair, metric, pair.ratio(metric)};
      if (!change.ratio) continue;
      change.regression = is_regression(change, tolerance_pct);
      changes.push_back(change);
    }
  }
  return changes;
}

}  // namespace usbeth::report
