// Everything that a report says, before it is formatted.
#pragma once

#include <span>
#include <utility>

#include "report/baseline.hpp"
#include "report/ranking.hpp"
#include "report/wording.hpp"

namespace usbeth::report {

// Sentences under a heading.
struct Passage {
  std::string heading;
  Strings sentences;
};

// Which chip and driver, by how much, what limits it, and what to run.
struct Answer {
  Strings sentences;             // three at most
  const Cell* figure = nullptr;  // the one that it quotes

  // The words, and the command that ends them, if there is one.
  static std::pair<std::string, std::string> parts_of(const std::string& sentence);
};

// Its pairs point into its cells, so it cannot be copied or moved.
struct Analysis {
  Analysis(std::span<const Input> results, const Options& options);
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  std::span<const Input> inputs;
  std::vector<Cell> cells;
  std::vector<Cell> baseline_cells;
  Reference reference;
  std::vector<Pair> drivers;
  std::vector<Pair> adapters;
  std::vector<Pair> points;
  Ranking ranking;
  std::string title;
  std::vector<Pair> baseline;
  std::vector<Change> changes;
  Strings regressions;
  Strings unchecked;      // what the baseline has, and was to be measured but was not
  std::string emulation;  // the label for emulated figures, if there are any
  bool all_emulated = false;
  Strings warnings;
  Strings failures;
  std::vector<Passage> verdict;
  Answer answer;
  Strings method;

  // None for a reference driver's own cell.
  const Pair* driver_pair(const Cell& cell) const;
  // Whether it is a sweep's point, and the default was measured too.
  bool departs_from_default(const Cell& cell) const;
};

// The sentences that mark emulated figures, or nothing.
std::string label_emulation(std::span<const Input> inputs);
std::vector<Passage> write_verdict(const Analysis& analysis);
Strings write_warnings(const Analysis& analysis);
Answer write_answer(const Analysis& analysis);
Strings describe_method(const std::vector<Cell>& cells);

// How much lower the first figure is than the second, if the cell has that.
std::optional<double> cost_pct(const Cell& cell, std::string_view beside, std::string_view alone);
// What the traffic and its neighbour cost each other, as a clause; or nothing.
std::string neighbour_costs(const Cell& cell);

}  // namespace usbeth::report
