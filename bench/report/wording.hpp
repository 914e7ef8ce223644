// Figures and lists as people read them.
#pragma once

#include <string>
#include <string_view>

#include "base/strings.hpp"
#include "report/statistics.hpp"

namespace usbeth::report {

// Skips empty parts.
std::string joined(const Strings& parts, std::string_view between);
// "a, b and c"
std::string listed(const Strings& parts);
// Only a leading "the" changes, as names keep their case.
std::string capitalised(std::string text);
// "1 run", "3 runs"
std::string counted(std::size_t count, std::string_view thing);
// Their number, if they are too many to list.
std::string listed_or_counted(const Strings& parts, std::string_view thing);

// Three significant digits, or the whole part: "0.125", "73.6", "17536".
std::string number(double value);
// "89%"
std::string percent(double value);
// "736 ±2%", where the spread is half the range of the repeats.
std::string with_spread(const Summary& summary);
// "1.29×"
std::string times(const Ratio& ratio);
// "1.29× (1.21–1.37)", "1.01× no clear difference", "inconclusive (0.90× to 8.70×)" or "1.29× (one
// run)".
std::string judged(const Ratio& ratio);

// A metric that one cell can be better in than another.
struct Measure {
  std::string_view metric;
  std::string_view name;
  std::string_view unit;
  bool higher_is_better = false;
  std::string_view better;  // "is faster"
  std::string_view worse;

  bool improves(const Ratio& ratio) const {
    return ratio.difference == (higher_is_better ? Difference::higher : Difference::lower);
  }
};

// Throws std::out_of_range for any other metric.
const Measure& measure_of(std::string_view metric);

// Replaces the characters that could control a terminal or reorder a line.
std::string plain(std::string_view text);

}  // namespace usbeth::report
