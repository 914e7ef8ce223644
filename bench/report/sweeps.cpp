#include "report/sweeps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/groups.hpp"

namespace usbeth::report {
namespace {

constexpr double tolerable_loss_pct = 1;

double loss_of(const Cell& cell) {
  return std::max(cell.median("loss_pct"), cell.median("rtt_loss_pct")).value_or(0);
}

// Higher is better.
double merit_of(const Cell* cell, const Measure& measure) {
  return cell->shown(measure.metric).value_or(0) * (measure.higher_is_better ? 1 : -1);
}

std::string figure_text(const Cell& cell, const Measure& measure) {
  return fmt::format("{} {}", number(cell.shown(measure.metric).value_or(0)), measure.unit);
}

void add_headline(Figures& figures, const Cell& cell, const Cell& usual) {
  figures[{usual.series}] = figure_of(cell, usual.headline(), usual.test());
}

// Of those with too few runs to tell, the one that looks best, if better than the default.
const Pair* best_guess(const Curve& curve) {
  const Measure& measure = measure_of(curve.reference->headline());
  const Pair* best = nullptr;
  for (const Pair& pair : curve.points) {
    if (pair.ratio(measure.metric).value().difference != Difference::too_few_runs) continue;
    if (loses_more_packets(*pair.cell, *curve.reference)) continue;
    const Cell* so_far = best != nullptr ? best->cell : curve.reference;
    if (merit_of(pair.cell, measure) > merit_of(so_far, measure)) best = &pair;
  }
  return best;
}

std::string against_the_default(const Curve& curve) {
  const Measure& measure = measure_of(curve.reference->headline());
  const std::string usual = figure_text(*curve.reference, measure);
  const Pair* winner = curve.winner();
  const Pair* best = winner != nullptr ? winner : best_guess(curve);
  if (best == nullptr) {
    const bool in_doubt = std::ranges::any_of(curve.points, [&](const Pair& pair) {
      return pair.ratio(measure.metric).value().difference == Difference::inconclusive;
    });
    return fmt::format("no value of {} is clearly better than the default, at {}{}",
                       curve.points.front().cell->sweep.value().parameter, usual,
                       in_doubt ? ", though some are inconclusive" : "");
  }
  return fmt::format("{} gives {} against the default's {} ({}){}", best->cell->point(),
                     figure_text(*best->cell, measure), usual,
                     times(best->ratio(measure.metric).value()),
                     winner != nullptr ? "" : ", in too few runs to tell");
}

// With no default there is nothing to beat, so this only tells the range.
std::string over_the_points(const Curve& curve) {
  const Measure& measure = measure_of(curve.reference->headline());
  std::vector<const Cell*> all{curve.reference};
  for (const Pair& pair : curve.points) all.push_back(pair.cell);
  const auto merit = [&](const Cell* cell) { return merit_of(cell, measure); };
  const auto at = [&](const Cell* cell) {
    return figure_text(*cell, measure) + " at " + cell->point();
  };
  const auto [worst, best] = std::ranges::minmax(all, {}, merit);
  if (loss_of(*best) <= tolerable_loss_pct)
    return fmt::format("from {} to {}", at(worst), at(best));
  const std::string lossy = fmt::format("{} loses {}", best->point(), percent(loss_of(*best)));
  std::erase_if(all, [](const Cell* cell) { return loss_of(*cell) > tolerable_loss_pct; });
  if (all.empty()) return "every point loses packets; " + lossy;
  return fmt::format("{} is the most with under {} lost; {}", at(std::ranges::max(all, {}, merit)),
                     percent(tolerable_loss_pct), lossy);
}

}  // namespace

bool loses_more_packets(const Cell& point, const Cell& usual) {
  return loss_of(point) > loss_of(usual) + tolerable_loss_pct;
}

const Pair* Curve::winner() const {
  if (!has_default()) return nullptr;
  std::vector<const Pair*> pairs{nullptr};
  for (const Pair& pair : points) {
    if (!loses_more_packets(*pair.cell, *reference)) pairs.push_back(&pair);
  }
  std::vector<Candidate> candidates;
  for (const Pair* pair : pairs)
    add_headline(candidates.emplace_back().figures, pair != nullptr ? *pair->cell : *reference,
                 *reference);
  return pairs[static_cast<std::size_t>(&choose(candidates) - candidates.data())];
}

std::pair<Figures, Figures> figures_at(const Cell& point, const std::vector<Pair>& points) {
  std::pair<Figures, Figures> figures;
  for (const Pair& pair : points) {
    const Cell &cell = *pair.cell, &usual = *pair.reference;
    if (cell.who() != point.who() || cell.point() != point.point()) continue;
    if (!pair.against_default() || !pair.ratio(usual.headline())) continue;
    add_headline(figures.first, cell, usual);
    add_headline(figures.second, usual, usual);
  }
  return figures;
}

std::string Curve::sentence() const {
  const Cell& point = *points.front().cell;
  return fmt::format("{}, {}: {}", point.who(), point.workload,
                     has_default() ? against_the_default(*this) : over_the_points(*this));
}

std::vector<Curve> curves_of(const Analysis& analysis) {
  Groups<std::pair<const Cell*, std::string>, std::vector<Pair>> groups;
  for (const Pair& pair : analysis.points) {
    if (!pair.ratio(pair.reference->headline())) continue;
    groups[{pair.reference, pair.cell->sweep.value().parameter}].push_back(pair);
  }
  std::vector<Curve> curves;
  for (const auto& [key, pairs] : groups) curves.push_back({key.first, pairs});
  return curves;
}

}  // namespace usbeth::report
