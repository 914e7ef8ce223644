#include "report/choice.hpp"

#include <algorithm>
#include <cmath>

namespace usbeth::report {
namespace {

// Over all tests together. With less, two set-ups that each win some tests have tied.
constexpr double least_overall_gain = 0.01;

}  // namespace

std::string_view standing_name(Standing standing) {
  if (standing == Standing::tie) return "tie";
  return standing == Standing::too_few_runs ? "too few runs" : "inconclusive";
}

Figure figure_of(const Cell& cell, std::string_view metric, std::string test) {
  return {std::move(test), &measure_of(metric), *cell.find(metric), cell.shown(metric).value_or(0),
          &cell};
}

Comparison::Comparison(const Figures& mine, const Figures& theirs) {
  for (const auto& [key, figure] : mine) {
    const auto found = theirs.find(key);
    if (found == theirs.end()) continue;
    const Figure& other = found->second;
    Ratio ratio = ratio_of(figure.runs, other.runs);
    ratio.of_medians = quotient(figure.shown, other.shown);
    const double factor =
        figure.shown == other.shown ? 1 : std::clamp(ratio.of_medians.value_or(100), 0.01, 100.0);
    tests.push_back(
        {&figure, &other, ratio, std::log(factor) * (figure.measure->higher_is_better ? 1 : -1)});
  }
}

double Comparison::factor() const {
  double sum = 0;
  for (const Test& test : tests) sum += test.gain;
  return tests.empty() ? 1 : std::exp(sum / static_cast<double>(tests.size()));
}

Standing Comparison::standing() const {
  if (tests.empty()) return Standing::no_common_test;
  double clear_gain = 0;
  for (const Test& test : tests) clear_gain += test.ratio.clear() ? test.gain : 0;
  const double overall_gain = std::log(factor());
  if (clear_gain * overall_gain > 0 && std::abs(clear_gain) > std::log1p(least_gain) &&
      std::abs(overall_gain) > std::log1p(least_overall_gain)) {
    return clear_gain > 0 ? Standing::better : Standing::worse;
  }
  const auto count = [&](Difference difference) {
    return std::ranges::count(tests, difference,
                              [](const Test& test) { return test.ratio.difference; });
  };
  if (count(Difference::too_few_runs) == std::ssize(tests)) return Standing::too_few_runs;
  const bool in_doubt = count(Difference::too_few_runs) + count(Difference::inconclusive) > 0;
  return in_doubt ? Standing::inconclusive : Standing::tie;
}

const Candidate& choose(std::span<const Candidate> candidates) {
  const auto beats = [](const Figures& one, const Figures& other) {
    return Comparison(one, other).standing() == Standing::better;
  };
  const Candidate& current = candidates.front();
  const Candidate* best = &current;
  for (const Candidate& next : candidates) {
    const Comparison comparison(next.figures, best->figures);
    if (comparison.standing() == Standing::better) {
      best = &next;
    } else if (comparison.standing() != Standing::worse && beats(next.figures, current.figures)) {
      // Something is to change anyway, so it may as well be what looks better.
      const bool level = std::abs(std::log(comparison.factor())) < std::log1p(least_gain);
      if (level ? beats(next.tie_breakers, best->tie_breakers) : comparison.factor() > 1)
        best = &next;
    }
  }
  return *best;
}

}  // namespace usbeth::report
