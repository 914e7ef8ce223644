// Which of several set-ups is best, for a report and for a search.
//
// A change must earn its place: a set-up beats another only if it is clearly better in some test,
// and better over all tests together.
#pragma once

#include <map>
#include <span>

#include "report/cells.hpp"
#include "report/wording.hpp"

namespace usbeth::report {

// A smaller gain is not worth a change.
inline constexpr double least_gain = 0.03;

// What one set-up did in one test.
struct Figure {
  std::string test;
  const Measure* measure = nullptr;
  Summary runs;
  double shown = 0;            // see Cell::shown
  const Cell* cell = nullptr;  // none in a search
};

// The cell must have that metric.
Figure figure_of(const Cell& cell, std::string_view metric, std::string test);

// Figures with the same key are compared.
using Figures = std::map<Strings, Figure>;

struct Candidate {
  std::string name;
  Figures figures;
  Figures tie_breakers;
  Strings failed;  // the tests of which it failed every run
};

enum class Standing { better, worse, tie, inconclusive, too_few_runs, no_common_test };

// For one that is neither better nor worse: "tie", "too few runs" or "inconclusive".
std::string_view standing_name(Standing standing);

// How one fares against another. It points into both.
struct Comparison {
  struct Test {
    const Figure* mine = nullptr;
    const Figure* theirs = nullptr;
    Ratio ratio;
    double gain = 0;  // the logarithm of the ratio, positive if better

    bool is_won() const { return mine->measure->improves(ratio); }
    bool is_lost() const { return ratio.clear() && !is_won(); }
  };

  Comparison(const Figures& mine, const Figures& theirs);

  Standing standing() const;
  // The geometric mean of the tests' ratios; above 1 is better.
  double factor() const;

  std::vector<Test> tests;
};

// The candidates come in the order of the change that they take, from what the user has.
const Candidate& choose(std::span<const Candidate> candidates);

}  // namespace usbeth::report
