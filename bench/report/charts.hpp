// What the page draws. page.js gives it to Chart.js.
#pragma once

#include <array>

#include "report/analysis.hpp"

namespace usbeth::report {

using Point = std::array<double, 2>;

struct Series {
  std::string label;
  std::size_t colour = 0;  // a driver keeps its colour in every chart
  bool dashed = false;
  std::vector<Point> points;  // where there are categories, x is an index into them
};

struct Chart {
  std::string title;
  std::string type;  // "bar", "line", or "cumulative"
  std::string x_title;
  std::string y_title;
  bool logarithmic = false;  // in x
  Strings categories;
  std::vector<Series> series;
};

struct Gallery {
  std::string title;
  std::string note;
  std::vector<Chart> charts;
};

// None is empty.
std::vector<Gallery> make_charts(const Analysis& analysis);

std::string to_json(const Chart& chart);

}  // namespace usbeth::report
