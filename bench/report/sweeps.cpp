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

std::string figure_of(const Cell& cell, const Measure& measure) {
  return fmt::format("{} {}", number(cell.shown(measure.metric).value_or(0)), measure.unit);
}

// Of those that lose no more packets than the default, and for which `wanted` holds.
template <typename Wanted>
const Pair* best_point(const Curve& curve, Wanted wanted) {
  const Measure& measure = measure_of(curve.reference->headline());
  const Pair* best = nullptr;
  for (const Pair& pair : curve.points) {
    const auto ratio = pair.ratio(measure.metric);
    if (!ratio || !wanted(*ratio)) continue;
    if (loses_more_packets(*pair.cell, *curve.reference)) continue;
    const Cell* so_far = best != nullptr ? best->cell : curve.reference;
    if (merit_of(pair.cell, measure) > merit_of(so_far, measure)) best = &pair;
  }
  return best;
}

std::string against_the_default(const Curve& curve) {
  const Measure& measure = measure_of(curve.reference->headline());
  const std::string usual = figure_of(*curve.reference, measure);
  const Pair* winner = curve.winner();
  const Pair* best = winner != nullptr ? winner : best_point(curve, [](const Ratio& ratio) {
    return ratio.difference == Difference::too_few_runs;
  });
  if (best == nullptr) {
    const bool in_doubt = std::ranges::any_of(curve.points, [&](const Pair& pair) {
      return pair.ratio(measure.metric).value().difference == Difference::inconclusive;
    });
    return fmt::format("no value of {} is clearly better than the default, at {}{}",
                       curve.points.front().cell->sweep.value().parameter, usual,
                       in_doubt ? ", though some are inconclusive" : "");
  }
  return fmt::format("{} gives {} against the default's {} ({}){}", best->cell->point(),
                     figure_of(*best->cell, measure), usual,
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
    return figure_of(*cell, measure) + " at " + cell->point();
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
  return best_point(
      *this, [&](const Ratio& ratio) { return measure_of(reference->headline()).improves(ratio); });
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
