// Which cell is compared with which.
#pragma once

#include <optional>
#include <vector>

#include "report/cells.hpp"

namespace usbeth::report {

struct Pair {
  const Cell* cell = nullptr;
  const Cell* reference = nullptr;

  // None unless both have the metric.
  std::optional<Ratio> ratio(std::string_view metric) const;
  // Of a sweep: the reference ran without that setting.
  bool against_default() const {
    return cell->sweep &&
           (!reference->sweep || reference->sweep->parameter != cell->sweep->parameter);
  }
};

// Each driver against "kernel", or against the first one, on the same adapter.
std::vector<Pair> pair_drivers(const std::vector<Cell>& cells);
// Each adapter against the first one, under the same driver.
std::vector<Pair> pair_adapters(const std::vector<Cell>& cells);
// Each point of a sweep against the run without that setting, or else against its first point.
std::vector<Pair> pair_points(const std::vector<Cell>& cells);
// Each cell against the baseline's for the same chip, driver and test.
std::vector<Pair> pair_with_baseline(const std::vector<Cell>& cells,
                                     const std::vector<Cell>& baseline);

// One figure against the baseline's.
struct Change {
  Pair pair;
  std::string_view metric;
  std::optional<Ratio> ratio;  // none if the cell failed
  bool regression = false;

  std::string sentence() const;
};

std::vector<Change> find_changes(const std::vector<Pair>& pairs, double tolerance_pct);

}  // namespace usbeth::report
