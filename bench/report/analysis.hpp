// Everything that a report says, before it is formatted.
#pragma once

#include <span>

#include "report/comparisons.hpp"
#include "report/wording.hpp"

namespace usbeth::report {

// Sentences under a heading.
struct Passage {
  std::string heading;
  Strings sentences;
};

// Its pairs point into its cells, so it cannot be copied or moved.
struct Analysis {
  Analysis(std::span<const Input> results, const Options& options);
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  std::span<const Input> inputs;
  std::vector<Cell> cells;
  std::vector<Cell> baseline_cells;
  std::vector<Pair> drivers;
  std::vector<Pair> adapters;
  std::vector<Pair> points;
  std::vector<Pair> baseline;
  std::vector<Change> changes;
  Strings regressions;
  std::string emulation;  // the label for emulated figures, if there are any
  bool all_emulated = false;
  Strings warnings;
  Strings failures;
  std::vector<Passage> verdict;

  // None for a reference driver's own cell.
  const Pair* driver_pair(const Cell& cell) const;
};

std::vector<Passage> write_verdict(const Analysis& analysis);
Strings write_warnings(const Analysis& analysis);

}  // namespace usbeth::report
