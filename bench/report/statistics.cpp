// A ratio is that of the geometric means, and its interval is Welch's t interval on the
// logarithms. Unlike a bootstrap, that stays valid with two or three repeats, by getting wide.
#include "report/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>

namespace usbeth::report {
namespace {

// Runs that fill the wire agree so well that even a tiny difference would be significant.
constexpr double smallest_difference = 0.01;
constexpr double large_ratio = 1.5;

struct Estimate {
  double mean = 0;
  double variance = 0;  // of the mean
  double freedom = 0;
};

Estimate estimate(std::vector<double> values, bool logarithms) {
  if (logarithms)
    std::ranges::transform(values, values.begin(), [](double v) { return std::log(v); });
  const auto count = static_cast<double>(values.size());
  return {boost::math::statistics::mean(values),
          count > 1 ? boost::math::statistics::sample_variance(values) / count : 0, count - 1};
}

double margin(const Estimate& a, const Estimate& b) {
  const double variance = a.variance + b.variance;
  if (variance == 0 || !std::isfinite(variance)) return variance;
  const double share = a.variance / variance;
  const boost::math::students_t student(
      1 / (share * share / a.freedom + (1 - share) * (1 - share) / b.freedom));
  return boost::math::quantile(student, 0.975) * std::sqrt(variance);
}

}  // namespace

Summary summarise(std::vector<double> values) {
  std::vector<double> scratch = values;
  const auto [least, most] = std::ranges::minmax(values);
  return {std::move(values), boost::math::statistics::median(scratch), least, most};
}

std::optional<double> quotient(double dividend, double divisor) {
  const double value = dividend / divisor;
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

Ratio ratio_of(const Summary& subject, const Summary& reference) {
  // A zero has no logarithm. The plain values can still tell which is higher.
  const bool logarithms = subject.least > 0 && reference.least > 0;
  const Estimate a = estimate(subject.values, logarithms);
  const Estimate b = estimate(reference.values, logarithms);
  const double gap = a.mean - b.mean;

  Ratio ratio{.of_medians = quotient(subject.median, reference.median)};
  if (const double value = logarithms ? std::exp(gap) : a.mean / b.mean; std::isfinite(value))
    ratio.value = value;
  if (a.freedom < 1 || b.freedom < 1) return ratio;
  const double half_width = margin(a, b);
  if (logarithms && std::isfinite(std::exp(gap + half_width))) {
    ratio.low = std::exp(gap - half_width);
    ratio.high = std::exp(gap + half_width);
  }
  const bool negligible = ratio.value && std::abs(*ratio.value - 1) < smallest_difference;
  ratio.difference = negligible || !(std::abs(gap) > half_width) ? Difference::unclear
                     : gap > 0                                   ? Difference::higher
                                                                 : Difference::lower;
  if (!ratio.clear() && ratio.low && (ratio.high > large_ratio || ratio.low < 1 / large_ratio))
    ratio.difference = Difference::inconclusive;
  return ratio;
}

}  // namespace usbeth::report
