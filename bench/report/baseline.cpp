#include "report/baseline.hpp"

#include <fmt/core.h>

#include <set>

#include "report/groups.hpp"
#include "report/setup.hpp"
#include "report/wording.hpp"

namespace usbeth::report {
namespace {

Strings test_key(const Cell& cell) { return {cell.device, cell.role, cell.series, cell.point()}; }

Strings key_with_server(const Cell& cell) {
  Strings key = test_key(cell);
  key.push_back(server_of(cell.first));
  return key;
}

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
  const bool steady = change.metric.ends_with("_mbit") || change.metric == "requests_per_s" ||
                      change.metric == "instructions_per_byte";
  return steady && beyond_tolerance(measure.higher_is_better ? now.most / before.least
                                                             : now.least / before.most);
}

std::string why_not_run(const Cell& cell) {
  return joined({std::string(cell.status()), cell.bad.front().run->reason}, ": ");
}

// usbeth, and an adapter without a good run, must not pass just because nothing matches them.
// `settled` has the set-ups that were compared, or are named already.
Strings find_never_compared(const std::vector<Cell>& cells, const std::vector<Cell>& baseline,
                            std::set<std::string> settled) {
  std::set<std::string> known_devices, working_devices;
  for (const Cell& cell : baseline) known_devices.insert(cell.device);
  for (const Cell& cell : cells) {
    if (!cell.good.empty()) working_devices.insert(cell.device);
  }
  Strings sentences;
  for (const Cell& cell : cells) {
    const bool expected = !working_devices.contains(cell.device) ||
                          (cell.driver == "usbeth" && known_devices.contains(cell.device));
    if (!expected || !settled.insert(cell.who()).second) continue;
    const std::string why = cell.good.empty() && !cell.bad.empty()
                                ? why_not_run(cell)
                                : "the baseline has no good run of the same test and set-up";
    sentences.push_back(fmt::format("{}: nothing was compared ({}).", cell.who(), why));
  }
  return sentences;
}

}  // namespace

std::vector<Pair> pair_with_baseline(const std::vector<Cell>& cells,
                                     const std::vector<Cell>& baseline) {
  std::map<Strings, const Cell*> index;
  for (const Cell& cell : baseline) {
    if (cell.good.empty()) continue;
    index.emplace(test_key(cell), &cell);
    index.emplace(key_with_server(cell), &cell);
  }
  std::vector<Pair> pairs;
  for (const Cell& cell : cells) {
    auto found = index.find(key_with_server(cell));
    if (found == index.end()) found = index.find(test_key(cell));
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
    for (const std::string_view metric : {"tx_mbit", "rx_mbit", "requests_per_s", "rtt_p99_ms",
                                          "cores_per_gbit", "instructions_per_byte"}) {
      if (metric.ends_with("_mbit") && pair.cell->find("requests_per_s") != nullptr) continue;
      Change change{pair, metric, pair.ratio(metric)};
      if (!change.ratio) continue;
      change.regression = is_regression(change, tolerance_pct);
      changes.push_back(change);
    }
  }
  return changes;
}

Strings find_unchecked(const std::vector<Cell>& cells, const std::vector<Cell>& baseline,
                       const std::vector<Pair>& pairs) {
  std::map<Strings, const Cell*> now;
  std::set<std::string> devices, under_usbeth;
  bool complete = true;
  for (const Cell& cell : cells) {
    now.emplace(test_key(cell), &cell);
    devices.insert(cell.device);
    if (cell.driver == "usbeth") under_usbeth.insert(cell.device);
    complete &= cell.first.result->complete;
  }
  Groups<std::pair<std::string, std::string>, Strings> tests;
  for (const Cell& before : baseline) {
    if (before.good.empty()) continue;
    std::string why;
    if (const auto found = now.find(test_key(before)); found != now.end()) {
      const Cell& cell = *found->second;
      if (cell.good.empty() && !cell.bad.empty() && cell.status() != "failed")
        why = why_not_run(cell);
    } else if (!complete) {
      why = "the benchmark stopped early";
    } else if (before.driver == "usbeth" && devices.contains(before.device) &&
               !under_usbeth.contains(before.device)) {
      why = "usbeth was not among the drivers";
    }
    if (!why.empty()) tests[{before.who(), why}].push_back(before.test());
  }
  Strings sentences;
  std::set<std::string> settled;
  for (const Pair& pair : pairs) settled.insert(pair.cell->who());
  for (const auto& [cause, names] : tests) {
    sentences.push_back(fmt::format("{}: {} ran in the baseline, and not now ({}).", cause.first,
                                    listed(names), cause.second));
    settled.insert(cause.first);
  }
  append(sentences, find_never_compared(cells, baseline, settled));
  return sentences;
}

}  // namespace usbeth::report
