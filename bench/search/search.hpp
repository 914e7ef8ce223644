// Finds the best set-up within a time limit.
//
// It first explores: each driver with its defaults, and then one setting at a time from each
// driver's best so far. The best of many single runs is partly luck, so those runs decide nothing.
// The finalists then take turns in fresh runs, and only a clear difference in those counts.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "report/choice.hpp"
#include "search/space.hpp"

namespace usbeth::search {

enum class Stage { explore, confirm };

struct Measurement {
  double value = 0;  // of the goal's metric
  double mbit = 0;
  bool fills_wire = false;
  std::optional<double> requests_per_s;  // of the closed-loop workload, if that ran too
};

struct Runner {
  // Empty if the set-up cannot run here.
  std::function<std::optional<Measurement>(const Candidate&, Stage)> measure;
  std::function<double()> now;  // in seconds
};

struct Tried {
  Candidate candidate;
  std::vector<double> values;  // none if it could not run
  std::vector<double> mbit;
  std::vector<double> requests_per_s;
};

enum class Verdict {
  keep,         // nothing is clearly better than the current set-up
  winner,       // one is, and it beats the other finalists too
  tie,          // one is, but another may be as good
  out_of_time,  // nothing could be confirmed
};

struct Outcome {
  Verdict verdict = Verdict::keep;
  std::vector<Tried> explored;
  std::vector<Tried> finalists;  // the current set-up first, and then the simpler
  std::size_t chosen = 0;        // of the finalists
  bool exhausted = false;        // it ended before the time did
  Strings missing_drivers;       // that could not run
};

// Throws Error if the current set-up cannot be measured.
Outcome run_search(const Space& space, const Goal& goal, double seconds, const Runner& runner);

// Whether it carries too little of what `current` does.
bool is_ruled_out(const Tried& tried, const Tried& current, const Goal& goal);
// The goal decides, and the closed-loop workload breaks a tie. One that is ruled out has no
// figures.
report::Candidate figures_of(const Tried& tried, const Tried& current, const Goal& goal);
report::Figures rate_of(const Tried& tried);

}  // namespace usbeth::search
