#include "report/ranking.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "report/advice.hpp"
#include "report/commands.hpp"
#include "report/drivers.hpp"
#include "report/sweeps.hpp"

namespace usbeth::report {
namespace {

// `usual` is the cell at the driver's defaults, which names the test.
void add_figure(Figures& figures, const Cell& cell, const Cell& usual, std::string_view metric) {
  const Summary* runs = cell.find(metric);
  if (runs == nullptr) return;
  figures[{usual.series, usual.point(), std::string(metric)}] = {
      usual.test(), &measure_of(metric), *runs, cell.shown(metric).value_or(0), &cell};
}

// Sorts as the candidates are to be: by effort, driver and sweep point.
using CandidateKey = std::tuple<int, std::string, std::string>;
constexpr int only_explains = 100;

std::map<std::string, std::map<CandidateKey, Candidate>> candidates_by_subject(
    const std::vector<Cell>& cells, const std::vector<Pair>& points) {
  std::map<const Cell*, const Cell*> defaults;
  for (const Pair& pair : points) {
    if (pair.against_default()) defaults[pair.cell] = pair.reference;
  }
  std::map<std::string, std::map<CandidateKey, Candidate>> all;
  std::set<std::pair<std::string, CandidateKey>> lossy;
  for (const Cell& cell : cells) {
    if (cell.good.empty() || cell.find(cell.headline()) == nullptr) continue;
    const bool is_point = defaults.contains(&cell);
    const Cell& usual = is_point ? *defaults.at(&cell) : cell;
    if (is_point && (cell.adapter() == nullptr || commands_for(cell) == commands_for(usual)))
      continue;
    const std::string point = is_point ? cell.point() : "";
    const CandidateKey key{effort_of(cell.role).value_or(only_explains), cell.label, point};
    if (loses_more_packets(cell, usual)) lossy.emplace(cell.subject, key);
    Candidate& candidate = all[cell.subject][key];
    candidate.name = joined({cell.label, point}, " with ");
    add_figure(candidate.figures, cell, usual, cell.headline());
    add_figure(candidate.tie_breakers, cell, usual, "cores_per_gbit");
  }
  for (const auto& [subject, key] : lossy) all.at(subject).erase(key);
  return all;
}

RankedAdapter choose_for(const std::string& subject,
                         const std::map<CandidateKey, Candidate>& candidates) {
  RankedAdapter adapter{subject};
  for (const auto& [key, candidate] : candidates) {
    if (std::get<0>(key) != only_explains || adapter.candidates.empty())
      adapter.candidates.push_back(candidate);
  }
  const Candidate& best = choose(adapter.candidates);
  adapter.chosen = static_cast<std::size_t>(&best - adapter.candidates.data());
  CaveatFinder finder;
  for (const Candidate& other : adapter.candidates) {
    const Comparison comparison(best.figures, other.figures);
    if (&other == &best || comparison.tests.empty()) continue;
    // That a setting changes nothing is no news.
    if (cell_of(other).label != cell_of(best).label) finder.add_standing(comparison, other.name);
    finder.add_losses(comparison, other.name);
  }
  adapter.caveats = finder.caveats();
  return adapter;
}

Figures only_tests_of(Figures figures, const Figures& other) {
  std::erase_if(figures, [&](const auto& each) { return !other.contains(each.first); });
  return figures;
}

const Candidate& starting_point(const RankedAdapter& adapter, const Reference& reference) {
  const auto named = std::ranges::find_if(adapter.candidates, [&](const Candidate& candidate) {
    return reference.is_driver_of(cell_of(candidate));
  });
  return named != adapter.candidates.end() ? *named : adapter.candidates.front();
}

// The one that was asked for, or else the slowest.
const Candidate& find_reference(const Ranking& ranking, const Reference& reference,
                                const Figures& common) {
  const auto key = [&](const RankedAdapter& adapter) {
    return std::pair(!reference.is_adapter_of(cell_of(adapter.best())),
                     Comparison(starting_point(adapter, reference).figures, common).factor());
  };
  return starting_point(*std::ranges::min_element(ranking.adapters, {}, key), reference);
}

// An adapter shares the rank of the best one that does not beat it. Among those, the one that is
// better out of the box comes first.
void give_ranks(std::vector<RankedAdapter>& adapters, const Figures& common) {
  std::ranges::stable_sort(adapters, std::greater(), &RankedAdapter::best_score);
  RankedAdapter* leader = &adapters.front();
  for (RankedAdapter& adapter : std::span(adapters).subspan(1)) {
    const Figures leading = only_tests_of(leader->best().figures, common);
    const Standing standing = Comparison(leading, adapter.best().figures).standing();
    if (standing == Standing::better) {
      adapter.rank = 1 + static_cast<unsigned>(&adapter - adapters.data());
      leader = &adapter;
      continue;
    }
    adapter.rank = leader->rank;
    adapter.shares_rank = standing;
    if (!leader->shares_rank || standing != Standing::tie) leader->shares_rank = standing;
  }
  std::ranges::stable_sort(adapters, {}, [](const RankedAdapter& adapter) {
    return std::pair(adapter.rank, -adapter.score_as_found.value_or(0));
  });
}

}  // namespace

const Cell& cell_of(const Candidate& candidate) { return *candidate.figures.begin()->second.cell; }

std::string full_name(const Candidate& candidate) {
  const Cell& cell = cell_of(candidate);
  return cell.driver.empty() ? cell.subject
                             : fmt::format("the {} under {}", cell.subject, candidate.name);
}

const Candidate* RankedAdapter::as_found() const {
  return cell_of(candidates.front()).role == "kernel" ? &candidates.front() : nullptr;
}

bool Ranking::is_contest() const { return adapters.size() > 1 && !tests.empty(); }

Ranking rank(const std::vector<Cell>& cells, const std::vector<Pair>& points,
             const Reference& reference) {
  Ranking ranking;
  for (const auto& [subject, candidates] : candidates_by_subject(cells, points)) {
    if (!candidates.empty()) ranking.adapters.push_back(choose_for(subject, candidates));
  }
  if (ranking.adapters.empty()) return ranking;
  Figures common = ranking.adapters.front().best().figures;
  for (const RankedAdapter& adapter : ranking.adapters) {
    for (const Candidate* shown :
         {&adapter.best(), &adapter.candidates.front(), &starting_point(adapter, reference)}) {
      common = only_tests_of(std::move(common), shown->figures);
    }
  }
  if (common.empty()) return ranking;
  for (const auto& [key, figure] : common) ranking.tests.push_back(figure.test);

  const Candidate& unit = find_reference(ranking, reference, common);
  ranking.reference = full_name(unit);
  common = only_tests_of(unit.figures, common);
  for (RankedAdapter& adapter : ranking.adapters) {
    adapter.best_score = Comparison(adapter.best().figures, common).factor();
    if (const Candidate* found = adapter.as_found())
      adapter.score_as_found = Comparison(found->figures, common).factor();
  }
  give_ranks(ranking.adapters, common);
  return ranking;
}

}  // namespace usbeth::report
