#include "report/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "report/commands.hpp"
#include "report/sweeps.hpp"

namespace usbeth::report {
namespace {

// For each cell at its defaults, the best point that a command can give, if that is clearly better.
std::map<const Cell*, const Cell*> improvements_in(const Analysis& analysis) {
  std::map<const Cell*, const Cell*> improved;
  for (const Curve& curve : curves_of(analysis)) {
    const Pair* winner = curve.winner();
    if (winner == nullptr || winner->cell->adapter() == nullptr ||
        commands_for(*winner->cell) == commands_for(*curve.reference)) {
      continue;
    }
    const Cell*& best = improved.try_emplace(curve.reference, winner->cell).first->second;
    const Measure& measure = measure_of(best->headline());
    const bool higher = winner->cell->shown(measure.metric) > best->shown(measure.metric);
    if (higher == measure.higher_is_better) best = winner->cell;
  }
  return improved;
}

}  // namespace

// Duplex TCP asks the most of a driver, and TCP is what most people run.
int weight_of(const Cell& cell) {
  const std::string& name = cell.first.run->workload.name;
  return name == "tcp-duplex" ? 2 : static_cast<int>(name.starts_with("tcp"));
}

Contest::Contest(const Entrant& one, const Entrant& other, std::string_view only_metric) {
  const std::map<Strings, const Cell*> theirs(other.begin(), other.end());
  for (const auto& [test, cell] : one) {
    if (!theirs.contains(test)) continue;
    const Pair pair{cell, theirs.at(test)};
    const Measure& measure = measure_of(only_metric.empty() ? cell->headline() : only_metric);
    const auto ratio = pair.ratio(measure.metric);
    if (!ratio) continue;
    const double factor = std::clamp(ratio->of_medians.value_or(100), 0.01, 100.0);
    rounds.push_back({pair, *ratio, std::log(factor) * (measure.higher_is_better ? 1 : -1),
                      !ratio->clear()            ? 0
                      : measure.improves(*ratio) ? 1
                                                 : -1});
    gain += rounds.back().gain;
  }
}

bool Contest::has(int outcome) const {
  return std::ranges::count(rounds, outcome, &Round::outcome) != 0;
}

bool Contest::too_few_runs() const {
  return !rounds.empty() && std::ranges::all_of(rounds, [](const Round& round) {
    return round.ratio.difference == Difference::too_few_runs;
  });
}

Contest::Round Contest::telling(int outcome) const {
  return std::ranges::max(rounds, {}, [&](const Round& round) {
    return std::tuple(round.outcome == outcome, weight_of(*round.pair.cell), std::abs(round.gain));
  });
}

const Entrant& Lineup::best() const {
  constexpr double noticeable_gain = 0.05;
  const Entrant* best = &reference();
  for (const Entrant& next : drivers) {
    const Contest contest(next, *best);
    if (contest.won()) {
      best = &next;
    } else if (best != &reference() && !contest.has(-1) && Contest(next, reference()).won()) {
      // Something is to change anyway, so it may as well be what looks faster, or else is cheaper.
      const bool level = std::abs(contest.gain) < noticeable_gain;
      if (level ? Contest(next, *best, "cores_per_gbit").won() : contest.gain > 0) best = &next;
    }
  }
  return *best;
}

std::vector<Lineup> lineups_of(const Analysis& analysis) {
  Groups<std::string, Groups<std::string, Entrant>> all;
  const auto improved = improvements_in(analysis);
  for (const Cell& cell : analysis.cells) {
    if (cell.good.empty() || !cell.shown(cell.headline()) || analysis.departs_from_default(cell))
      continue;
    all[cell.subject][cell.driver][{cell.series, cell.point()}] =
        improved.contains(&cell) ? improved.at(&cell) : &cell;
  }
  std::vector<Lineup> lineups;
  for (const auto& [subject, drivers] : all) {
    const std::map<std::string, Entrant> by_name(drivers.begin(), drivers.end());
    Lineup& lineup = lineups.emplace_back();
    for (const char* name : {"kernel", "kernel-tuned", "usbeth"}) {
      if (by_name.contains(name)) lineup.drivers.push_back(by_name.at(name));
    }
    // The other drivers are there to explain, and are no advice.
    if (lineup.drivers.empty()) lineup.drivers.push_back(drivers.begin()->second);
  }
  return lineups;
}

}  // namespace usbeth::report
