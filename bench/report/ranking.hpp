// Which driver is best on each adapter, over all the tests.
//
// A change must earn its place: a challenger wins only if it is clearly better in some test, and
// better over all tests together.
#pragma once

#include "report/analysis.hpp"
#include "report/groups.hpp"

namespace usbeth::report {

// One adapter under one driver: its cells, by test. Where a sweep found better settings, theirs.
using Entrant = Groups<Strings, const Cell*>;

// How one fares against another, over the tests that both ran.
struct Contest {
  struct Round {
    Pair pair;
    Ratio ratio;
    double gain = 0;  // the logarithm of the ratio, positive if better
    int outcome = 0;  // 1 if clearly better, -1 if clearly worse
  };

  // By each test's headline figure, unless a metric is named.
  Contest(const Entrant& one, const Entrant& other, std::string_view only_metric = "");

  bool has(int outcome) const;
  bool won() const { return has(1) && gain > 0; }
  bool too_few_runs() const;
  // The one to quote for that outcome.
  Round telling(int outcome) const;

  std::vector<Round> rounds;
  double gain = 0;
};

// One adapter's drivers, the least change first.
struct Lineup {
  std::vector<Entrant> drivers;

  const Entrant& reference() const { return drivers.front(); }
  const Entrant& best() const;
};

std::vector<Lineup> lineups_of(const Analysis& analysis);

// Higher for a test that is more worth quoting.
int weight_of(const Cell& cell);

}  // namespace usbeth::report
