// The best set-up of each adapter, and the order of the adapters. Nothing here depends on the order
// of the files.
#pragma once

#include <span>

#include "report/choice.hpp"
#include "report/comparisons.hpp"

namespace usbeth::report {

struct RankedAdapter {
  std::string subject;
  // Its drivers, and the settings of their sweeps that a command can give. The least change first.
  std::vector<Candidate> candidates;
  std::vector<Candidate> ruled_out;  // each failed a test that the first of those passed
  std::size_t chosen = 0;
  result::Caveats caveats;  // of that one, against the other candidates

  unsigned rank = 1;
  std::optional<Standing> shares_rank;  // and why
  // Geometric means over the ranking's tests, where the reference has 1.
  std::optional<double> score_as_found;
  double best_score = 1;

  const Candidate& best() const { return candidates.at(chosen); }
  // Under the kernel's driver that it had, if that was measured and not tuned.
  const Candidate* as_found() const;
};

struct Ranking {
  std::vector<RankedAdapter> adapters;  // the best first
  Strings tests;                        // that all of them ran; with none they are not ranked
  Strings left_out;                     // the tests for which only some have figures
  std::string reference;                // "the AX88179 under ax88179_178a"

  // Whether there are several adapters, and they can be compared.
  bool is_contest() const;
  // In the tests that decide the ranks, if there are ranks.
  Comparison compare(const Candidate& one, const Candidate& other) const;
};

Ranking rank(const std::vector<Cell>& cells, const std::vector<Pair>& points,
             const Reference& reference);

// Any of the candidate's cells, for its set-up.
const Cell& cell_of(const Candidate& candidate);
// "the AX88179 under usbeth"
std::string full_name(const Candidate& candidate);

}  // namespace usbeth::report
