#include "report/charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "report/groups.hpp"
#include "report/sweeps.hpp"
#include "report/tables.hpp"
#include "result/metrics.hpp"

namespace usbeth::report {
namespace {

// More than a chart has pixels for; a day's soak is averaged down to this.
constexpr std::size_t most_points = 400;

double as_real(std::uint64_t count) { return static_cast<double>(count); }

const result::Run& median_run(const Cell& cell) {
  const double median = cell.median("total_mbit").value_or(0);
  return *std::ranges::min(cell.good, {}, [&](const Sample& sample) {
            return std::abs(result::derive_metrics(*sample.result, *sample.run)["total_mbit"] -
                            median);
          }).run;
}

std::vector<Point> rate_over_time(const result::Flow& flow) {
  const auto& intervals = flow.intervals;
  const std::size_t stride = intervals.size() / most_points + 1;
  std::vector<Point> points;
  for (std::size_t first = 0; first < intervals.size(); first += stride) {
    double seconds = 0;
    double bytes = 0;
    for (std::size_t i = first; i < std::min(first + stride, intervals.size()); ++i) {
      seconds += intervals[i].seconds;
      bytes += as_real(intervals[i].bytes);
    }
    // iperf3 often ends with a sliver of an interval, whose rate is noise.
    if (seconds > intervals.front().seconds / 4)
      points.push_back({intervals[first].start + seconds / 2, bytes * 8e-6 / seconds});
  }
  return points;
}

// The share of all values up to each bucket's end, with x divided by `unit`.
std::vector<Point> cumulative(const Histogram& histogram, double unit) {
  const double total = as_real(histogram.count());
  std::vector<Point> points;
  double so_far = 0;
  for (const Histogram::Bucket& bucket : histogram.buckets()) {
    if (bucket.low > 0) points.push_back({bucket.low / unit, 100 * so_far / total});
    so_far += as_real(bucket.count);
    if (bucket.high > 0) points.push_back({bucket.high / unit, 100 * so_far / total});
  }
  return points;
}

std::vector<Point> round_trip_shares(const Cell& cell) {
  std::vector<Histogram::Bucket> all;
  for (const Sample& sample : cell.good) {
    if (!sample.run->round_trips) continue;
    for (const auto& bucket : result::round_trips_ms(*sample.run->round_trips).buckets()) {
      if (bucket.low > 0) all.push_back(bucket);
    }
  }
  std::ranges::sort(all, {}, &Histogram::Bucket::high);
  const std::size_t stride = all.size() / most_points + 1;
  const double total = as_real(Histogram(all).count());
  std::vector<Point> points;
  double so_far = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    so_far += as_real(all[i].count);
    if ((all.size() - 1 - i) % stride == 0) points.push_back({all[i].high, 100 * so_far / total});
  }
  return points;
}

// The figures to draw for a cell: in duplex each direction apart.
std::vector<std::pair<std::string, std::string>> ways_of(const Cell& cell) {
  if (cell.headline() == "total_mbit" && cell.find("tx_mbit") != nullptr &&
      cell.find("rx_mbit") != nullptr) {
    return {{"tx_mbit", "TX"}, {"rx_mbit", "RX"}};
  }
  return {{std::string(cell.headline()), ""}};
}

std::string unit_of(const Cell& cell) {
  const Measure& measure = measure_of(cell.headline());
  return std::string(measure.unit) + (measure.metric == "rtt_p99_ms" ? ", p99 round trip" : "");
}

// Charts with the same unit get the same scale.
void share_scales(std::vector<Chart>& charts) {
  std::map<std::string, std::pair<double, double>> ranges;
  for (const Chart& chart : charts) {
    const bool across = chart.type == "cumulative";
    auto& [least, most] =
        ranges.try_emplace(chart.unit, across ? INFINITY : 0, chart.most).first->second;
    for (const Series& series : chart.series) {
      for (const Point& point : chart.most == 0 ? series.points : std::vector<Point>{}) {
        const double value = across ? point.front() : point.back();
        least = std::min(least, value);
        most = std::max(most, value);
      }
    }
  }
  for (Chart& chart : charts) std::tie(chart.least, chart.most) = ranges.at(chart.unit);
}

class ChartBuilder {
 public:
  explicit ChartBuilder(const Analysis& analysis) : analysis_(analysis) {
    for (const Cell& cell : analysis.cells) {
      palette_.series(cell);
      if (cell.good.empty() && cell.traced.empty()) continue;
      panels_[title_of(cell, cell.test())].push_back(&cell);
      if (!cell.sweep && !cell.good.empty())
        headlines_[title_of(cell, unit_of(cell))].push_back(&cell);
    }
  }

  std::vector<Gallery> build() {
    const std::vector<Chart> sweeps = sweep_charts();
    const std::string timeline_note =
        "A few milliseconds of a traced run. Tracing adds work, and usbeth merges frames into "
        "fewer, larger packets.";
    const std::string cores_note =
        "IRQ marks the core that takes the controller's interrupts. " + cpu_time_note(analysis_);
    auto [timelines, other_timelines] = by_core(timeline_chart, "tcp-rx");
    auto [core_times, other_core_times] = by_core(core_time_chart, "");
    return {
        {"Chip by driver", "Medians, with the range of the runs.",
         each(headlines_, {.type = "bar"}, &ChartBuilder::draw_headline), false},
        {"What each core does, moment by moment", timeline_note, timelines, false},
        {"Where each core's time goes", cores_note, core_times, false},
        {"Sweep curves", "Medians at each point.", sweeps, sweeps.size() > 4},
        {"More timelines", timeline_note, other_timelines},
        {"More of each core's time", cores_note, other_core_times},
        {"Throughput over time",
         "The run nearest the median. In iperf3's own files, TX shows what was sent.",
         each(panels_, {.type = "line", .x_title = "seconds", .unit = "Mbit/s"},
              &ChartBuilder::draw_time)},
        {"Delay from interrupt to packet",
         "Of received URBs, until their first packet enters the stack.",
         each(panels_, {.type = "cumulative", .unit = "µs"}, &ChartBuilder::draw_delays)},
        {"Frames per URB",
         "Estimated from the traced URBs' sizes and the mean size of a frame. Further right means "
         "fewer completions for the same traffic.",
         each(panels_, {.type = "cumulative", .unit = "frames per URB"},
              &ChartBuilder::draw_frames)},
        {"Round-trip times", "All runs together.",
         each(panels_, {.type = "cumulative", .unit = "ms"}, &ChartBuilder::draw_round_trips)},
    };
  }

 private:
  using Panels = Groups<std::string, Panel>;

  static std::string title_of(const Cell& cell, const std::string& topic) {
    return joined({cell.driver.empty() ? "" : cell.subject, topic}, ": ");
  }

  std::vector<Chart> each(const Panels& panels, const Chart& blank,
                          void (ChartBuilder::*draw)(Chart&, const Cell&)) {
    std::vector<Chart> charts;
    for (const auto& [title, cells] : panels) {
      Chart chart = blank;
      chart.title = title;
      for (const Cell* cell : cells) (this->*draw)(chart, *cell);
      if (!chart.series.empty()) charts.push_back(std::move(chart));
    }
    return charts;
  }

  // One for each adapter, and the rest. The one is of that workload, or else of the answer's test.
  std::pair<std::vector<Chart>, std::vector<Chart>> by_core(Chart (*draw)(const Panel&, Palette&),
                                                            const std::string& workload) {
    const Cell* quoted = analysis_.answer.figure;
    Groups<std::string, std::vector<std::pair<int, Chart>>> by_subject;
    for (const auto& [title, cells] : panels_) {
      const Cell& cell = *cells.front();
      if (analysis_.departs_from_default(cell)) continue;
      Chart chart = draw(cells, palette_);
      chart.title = title;
      const int rank = cell.test() == workload
                           ? 2
                           : static_cast<int>(quoted != nullptr && quoted->test() == cell.test());
      if (!chart.series.empty()) by_subject[cell.subject].emplace_back(rank, std::move(chart));
    }
    std::pair<std::vector<Chart>, std::vector<Chart>> parts;
    for (const auto& [subject, charts] : by_subject) {
      const auto chief = std::ranges::max_element(charts, {}, &std::pair<int, Chart>::first);
      for (const auto& each : charts)
        (&each == &*chief ? parts.first : parts.second).push_back(each.second);
    }
    return parts;
  }

  std::vector<Chart> sweep_charts() {
    Groups<std::string, Chart> charts;
    for (const Curve& curve : curves_of(analysis_)) {
      const Cell& point = *curve.points.front().cell;
      const std::string& parameter = point.sweep.value().parameter;
      const std::string title = fmt::format("{} by {}", title_of(point, point.workload), parameter);
      Chart& chart = charts[title];
      if (chart.title.empty()) {
        // The default has no place along the values, so with it the points are bars.
        chart = {title, curve.has_default() ? "bar" : "line", parameter, unit_of(point)};
      }
      draw_point(chart, *curve.reference,
                 curve.has_default() ? "default" : curve.reference->sweep.value().value);
      for (const Pair& pair : curve.points)
        draw_point(chart, *pair.cell, pair.cell->sweep.value().value);
    }
    std::vector<Chart> all;
    for (const auto& [title, chart] : charts) all.push_back(chart);
    return all;
  }

  void draw_point(Chart& chart, const Cell& cell, const std::string& place) {
    for (const auto& [metric, way] : ways_of(cell)) {
      const Summary* runs = cell.find(metric);
      if (runs == nullptr) continue;
      if (chart.type == "line") {
        chart.plot(palette_.series(cell, way), {{chart.category(place), runs->median}});
      } else {
        chart.plot(palette_.series(cell), {{chart.category(joined({place, way}, " ")), runs->median,
                                            runs->least, runs->most}});
      }
    }
  }

  void draw_headline(Chart& chart, const Cell& cell) {
    chart.unit = unit_of(cell);
    draw_point(chart, cell, cell.test());
  }

  void draw_time(Chart& chart, const Cell& cell) {
    if (cell.good.empty() || cell.sweep || cell.counted()) return;
    const result::Run& run = median_run(cell);
    if (run.tx) chart.plot(palette_.series(cell, run.rx ? "TX" : ""), rate_over_time(*run.tx));
    if (run.rx) chart.plot(palette_.series(cell, run.tx ? "RX" : ""), rate_over_time(*run.rx));
  }

  void draw_frames(Chart& chart, const Cell& cell) {
    if (cell.traced.empty()) return;
    const result::UrbTrace& trace = cell.traced.front().run->trace.value();
    for (const auto& [way, endpoint] : {std::pair{"TX", trace.tx}, {"RX", trace.rx}}) {
      if (!endpoint || endpoint->frames.value_or(0) == 0 || endpoint->bytes == 0) continue;
      std::vector<Point> points = cumulative(
          endpoint->size_bytes, as_real(endpoint->bytes) / as_real(endpoint->frames.value_or(1)));
      // A URB smaller than the mean frame still holds a frame.
      for (Point& point : points) point[0] = std::max(point[0], 1.0);
      chart.plot(palette_.series(cell, way), points);
    }
  }

  void draw_delays(Chart& chart, const Cell& cell) {
    if (cell.counted() || cell.interrupts() == nullptr) return;
    chart.plot(palette_.series(cell), cumulative(cell.interrupts()->to_stack_ns, 1000));
  }

  void draw_round_trips(Chart& chart, const Cell& cell) {
    if (!cell.counted()) chart.plot(palette_.series(cell), round_trip_shares(cell));
  }

  const Analysis& analysis_;
  Palette palette_;
  Panels headlines_;  // every test of one adapter that has one unit
  Panels panels_;     // every driver of one adapter and test
};

}  // namespace

Series Palette::series(const Cell& cell, const std::string& suffix) {
  // Okabe and Ito's colours, which colour-blind readers can tell apart.
  constexpr std::array colours{"#e69f00", "#0072b2", "#009e73", "#d55e00",
                               "#56b4e9", "#cc79a7", "#888888"};
  constexpr std::array drivers{"kernel", "usbeth", "kernel-tuned", "kernel-no-tso",
                               "usbeth-single"};
  const std::string& name = cell.driver.empty() ? cell.subject : cell.label;
  auto index = static_cast<std::size_t>(std::ranges::find(drivers, cell.role) - drivers.begin());
  if (index == drivers.size()) index += others_.emplace(name, others_.size()).first->second;
  return {joined({name, suffix}, " "), colours.at(index % colours.size()), suffix == "RX"};
}

void Chart::plot(Series more, const std::vector<Point>& points) {
  if (points.empty()) return;
  const auto found = std::ranges::find(series, more.label, &Series::label);
  auto& all = (found != series.end() ? *found : series.emplace_back(std::move(more))).points;
  all.insert(all.end(), points.begin(), points.end());
}

double Chart::category(const std::string& name) {
  const auto found = std::ranges::find(categories, name);
  return found != categories.end() ? static_cast<double>(found - categories.begin())
                                   : add_row(name);
}

double Chart::add_row(std::string name) {
  categories.push_back(std::move(name));
  return static_cast<double>(categories.size() - 1);
}

std::vector<Gallery> make_charts(const Analysis& analysis) {
  std::vector<Gallery> galleries = ChartBuilder(analysis).build();
  std::erase_if(galleries, [](const Gallery& gallery) { return gallery.charts.empty(); });
  for (Gallery& gallery : galleries) share_scales(gallery.charts);
  return galleries;
}

}  // namespace usbeth::report
