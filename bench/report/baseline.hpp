// A result against an earlier one.
#pragma once

#include "report/comparisons.hpp"

namespace usbeth::report {

// One figure against the baseline's.
struct Change {
  Pair pair;
  std::string_view metric;
  std::optional<Ratio> ratio;  // none if the cell failed
  bool regression = false;

  std::string sentence() const;
};

// Each cell against the baseline's for the same chip, driver and test.
std::vector<Pair> pair_with_baseline(const std::vector<Cell>& cells,
                                     const std::vector<Cell>& baseline);
std::vector<Change> find_changes(const std::vector<Pair>& pairs, double tolerance_pct);

// What ran in the baseline and should have run now, one sentence each: what was skipped or cut off,
// and usbeth if it is missing altogether.
Strings find_unchecked(const std::vector<Cell>& cells, const std::vector<Cell>& baseline,
                       const std::vector<Pair>& pairs);

}  // namespace usbeth::report
