#pragma once

#include <optional>
#include <vector>

namespace usbeth::report {

// One figure over the repeats of a run.
struct Summary {
  std::vector<double> values;
  double median = 0;
  double least = 0;
  double most = 0;
};

// `values` must not be empty.
Summary summarise(std::vector<double> values);

enum class Difference {
  higher,
  lower,
  unclear,
  inconclusive,  // the runs scatter so widely that they could hide a large difference
  too_few_runs
};

struct Ratio {
  std::optional<double> value;  // of the geometric means; none against a reference of 0
  std::optional<double> low;    // the 95% confidence interval
  std::optional<double> high;
  Difference difference = Difference::too_few_runs;
  // What people are shown, so that it follows from the figures beside it.
  std::optional<double> of_medians;

  bool clear() const { return difference == Difference::higher || difference == Difference::lower; }
};

std::optional<double> quotient(double dividend, double divisor);  // if it is finite
Ratio ratio_of(const Summary& subject, const Summary& reference);

}  // namespace usbeth::report
