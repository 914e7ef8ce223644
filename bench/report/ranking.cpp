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
  if (cell.find(metric) == nullptr) return;
  // Offered rates follow the link, so adapters are compared by the most that each delivered.
  const bool offered = usual.sweep && usual.sweep->parameter == "offered-mbit";
  const Figure figure = figure_of(cell, metric, offered ? usual.workload : usual.test());
  Figure& kept = figures[{usual.series, offered ? "" : usual.point(), std::string(metric)}];
  if (kept.cell == nullptr || !offered || cell.shown("total_mbit") > kept.cell->shown("total_mbit"))
    kept = figure;
}

bool has_test(const Candidate& candidate, const std::string& test) {
  return std::ranges::any_of(candidate.figures,
                             [&](const auto& each) { return each.second.test == test; });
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
  for (const Cell& cell : cells) {
    if (cell.status() != "failed" || cell.sweep || !all.contains(cell.subject)) continue;
    for (auto& [key, candidate] : all.at(cell.subject)) {
      const bool at_defaults = std::get<2>(key).empty();
      if (std::get<1>(key) == cell.label && (at_defaults || !has_test(candidate, cell.test())))
        candidate.failed.push_back(cell.test());
    }
  }
  return all;
}

RankedAdapter choose_for(const std::string& subject,
                         const std::map<CandidateKey, Candidate>& candidates) {
  RankedAdapter adapter{subject};
  for (const auto& [key, candidate] : candidates) {
    if (std::get<0>(key) == only_explains && !adapter.candidates.empty()) continue;
    const auto worked_before = [&](const std::string& test) {
      return !adapter.candidates.empty() && has_test(adapter.candidates.front(), test);
    };
    (std::ranges::any_of(candidate.failed, worked_before) ? adapter.ruled_out : adapter.candidates)
        .push_back(candidate);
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
    const Candidate& start = starting_point(adapter, reference);
    return std::tuple(!reference.is_adapter_of(cell_of(start)),
                      !reference.is_driver_of(cell_of(start)),
                      Comparison(start.figures, common).factor());
  };
  return starting_point(*std::ranges::min_element(ranking.adapters, {}, key), reference);
}

void note_shared_rank(RankedAdapter& adapter, Standing standing) {
  if (!adapter.shares_rank || standing != Standing::tie) adapter.shares_rank = standing;
}

// An adapter shares the rank of those just before it, unless one of them beats it. Within a rank,
// the one that is better out of the box comes first.
void give_ranks(Ranking& ranking) {
  auto& adapters = ranking.adapters;
  std::ranges::sort(adapters, {}, [](const RankedAdapter& adapter) {
    return std::pair(-adapter.best_score, adapter.subject);
  });
  std::size_t leader = 0;
  for (std::size_t next = 1; next < adapters.size(); ++next) {
    std::vector<Standing> standings;
    for (std::size_t i = leader; i < next; ++i)
      standings.push_back(ranking.compare(adapters[i].best(), adapters[next].best()).standing());
    if (std::ranges::count(standings, Standing::better) != 0) leader = next;
    adapters[next].rank = static_cast<unsigned>(leader) + 1;
    for (std::size_t i = leader; i < next; ++i) {
      note_shared_rank(adapters[i], standings[i - leader]);
      note_shared_rank(adapters[next], standings[i - leader]);
    }
  }
  std::ranges::sort(adapters, {}, [](const RankedAdapter& adapter) {
    return std::tuple(adapter.rank, -adapter.score_as_found.value_or(0), -adapter.best_score,
                      adapter.subject);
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
  const Cell& first = cell_of(candidates.front());
  return first.role == "kernel" && !first.was_tuned ? &candidates.front() : nullptr;
}

bool Ranking::is_contest() const { return adapters.size() > 1 && !tests.empty(); }

Comparison Ranking::compare(const Candidate& one, const Candidate& other) const {
  Comparison comparison(one.figures, other.figures);
  if (!is_contest()) return comparison;
  std::erase_if(comparison.tests, [&](const Comparison::Test& test) {
    return std::ranges::count(tests, test.mine->test) == 0;
  });
  return comparison;
}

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
  std::set<std::string> left_out;
  for (const RankedAdapter& adapter : ranking.adapters) {
    for (const Candidate* shown : {&adapter.best(), &adapter.candidates.front()}) {
      for (const auto& [key, figure] : shown->figures) {
        if (!common.contains(key)) left_out.insert(figure.test);
      }
    }
  }
  ranking.left_out.assign(left_out.begin(), left_out.end());

  const Candidate& unit = find_reference(ranking, reference, common);
  ranking.reference = full_name(unit);
  common = only_tests_of(unit.figures, common);
  for (RankedAdapter& adapter : ranking.adapters) {
    adapter.best_score = Comparison(adapter.best().figures, common).factor();
    if (const Candidate* found = adapter.as_found())
      adapter.score_as_found = Comparison(found->figures, common).factor();
  }
  give_ranks(ranking);
  return ranking;
}

}  // namespace usbeth::report
