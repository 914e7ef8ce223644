// What the page draws. page.js gives it to Chart.js.
#pragma once

#include <map>

#include "report/analysis.hpp"

namespace usbeth::report {

// By the chart's type:
//   bar         row, median, least, most
//   stack       row, value
//   timeline    row, start, and a duration unless it is an instant
//   line        x or the index of a category, value
//   cumulative  value, percent
using Point = std::vector<double>;

struct Series {
  std::string label;
  std::string colour;
  bool dashed = false;
  std::vector<Point> points;
};

// A row of a chart that names the rows below it.
struct Heading {
  std::size_t row = 0;
  std::string text;
  std::string colour;
};

struct Chart {
  std::string title;
  std::string type;
  std::string x_title;  // of a line
  std::string unit;     // of the values
  double least = 0;     // their range over the related charts
  double most = 0;
  Strings categories;
  std::vector<Heading> headings;
  std::vector<Series> series;

  // Adds to the series of that label, which is made when first needed.
  void plot(Series more, const std::vector<Point>& points);
  double category(const std::string& name);
  double add_row(std::string name);
};

struct Gallery {
  std::string title;
  std::string note;
  std::vector<Chart> charts;
  bool folded = true;
};

// A driver has the same colour in every chart of every report. Plain iperf3 files have no driver,
// so each file gets one.
class Palette {
 public:
  Series series(const Cell& cell, const std::string& suffix = "");

 private:
  std::map<std::string, std::size_t> others_;
};

// The cells of one adapter and test.
using Panel = std::vector<const Cell*>;

// These two have a row for each driver and core, and may have no series.
Chart timeline_chart(const Panel& panel, Palette& palette);
Chart core_time_chart(const Panel& panel, Palette& palette);

// None unless there are several adapters.
std::optional<Chart> ranking_chart(const Ranking& ranking);

// None is empty.
std::vector<Gallery> make_charts(const Analysis& analysis);

std::string to_json(const Chart& chart);

}  // namespace usbeth::report
