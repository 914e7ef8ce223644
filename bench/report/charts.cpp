#include "report/charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/groups.hpp"
#include "result/metrics.hpp"

namespace usbeth::report {
namespace {

// More than a chart has pixels for; a day's soak is averaged down to this.
constexpr std::size_t most_points = 400;

using Cells = std::vector<const Cell*>;

double as_real(std::uint64_t count) { return static_cast<double>(count); }

// Gives each driver a colour; plain iperf3 files have none, so each file gets one.
class Palette {
 public:
  Series series(const Cell& cell, const std::string& suffix = "") {
    const std::string& name = cell.driver.empty() ? cell.subject : cell.driver;
    return {joined({name, suffix}, " "), colours_.emplace(name, colours_.size()).first->second,
            suffix == "RX"};
  }

 private:
  std::map<std::string, std::size_t> colours_;
};

double category(Chart& chart, const std::string& name) {
  const auto found = std::ranges::find(chart.categories, name);
  const auto index = static_cast<double>(found - chart.categories.begin());
  if (found == chart.categories.end()) chart.categories.push_back(name);
  return index;
}

// Adds to the series of that label, which is made when first needed.
void plot(Chart& chart, Series series, const std::vector<Point>& points) {
  if (points.empty()) return;
  const auto found = std::ranges::find(chart.series, series.label, &Series::label);
  auto& all =
      (found != chart.series.end() ? *found : chart.series.emplace_back(std::move(series))).points;
  all.insert(all.end(), points.begin(), points.end());
}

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
std::vector<Point> cumulative(const result::Histogram& histogram, double unit) {
  double total = 0;
  for (const result::Bucket& bucket : histogram) total += as_real(bucket.count);
  std::vector<Point> points;
  double so_far = 0;
  for (const result::Bucket& bucket : histogram) {
    if (bucket.count == 0) continue;
    if (bucket.low > 0) points.push_back({bucket.low / unit, 100 * so_far / total});
    so_far += as_real(bucket.count);
    if (bucket.high > 0) points.push_back({bucket.high / unit, 100 * so_far / total});
  }
  return points;
}

std::vector<Point> round_trip_shares(const Cell& cell) {
  std::vector<double> all;
  for (const Sample& sample : cell.good) {
    if (!sample.run->round_trips) continue;
    std::ranges::copy_if(sample.run->round_trips->samples_ms, std::back_inserter(all),
                         [](double ms) { return ms > 0; });
  }
  std::ranges::sort(all);
  std::vector<Point> points;
  const std::size_t count = std::min(all.size(), most_points);
  for (std::size_t i = 1; i <= count; ++i) {
    const std::size_t rank = i * all.size() / count;
    points.push_back({all[rank - 1], 100 * as_real(rank) / as_real(all.size())});
  }
  return points;
}

Chart cumulative_chart(const char* x_title, const char* y_title) {
  return {.type = "cumulative", .x_title = x_title, .y_title = y_title, .logarithmic = true};
}

class ChartBuilder {
 public:
  explicit ChartBuilder(const Analysis& analysis) {
    for (const Cell& cell : analysis.cells) {
      palette_.series(cell);
      if (cell.good.empty() && cell.traced.empty()) continue;
      const std::string subject = cell.driver.empty() ? "" : cell.subject;
      panels_[joined({subject, cell.test()}, ": ")].push_back(&cell);
      if (cell.sweep) {
        curves_[fmt::format("{} by {}", joined({subject, cell.workload}, ": "),
                            cell.sweep->parameter)]
            .push_back(&cell);
      } else {
        tests_[fmt::format("{}: {}", cell.test(), measure_of(cell.headline()).name)].push_back(
            &cell);
      }
    }
  }

  std::vector<Gallery> build() {
    const auto each = [&](const auto& groups, const Chart& blank,
                          void (ChartBuilder::*draw)(Chart&, const Cell&)) {
      std::vector<Chart> charts;
      for (const auto& [title, cells] : groups) {
        Chart chart = blank;
        chart.title = title;
        for (const Cell* cell : cells) (this->*draw)(chart, *cell);
        if (!chart.series.empty()) charts.push_back(std::move(chart));
      }
      return charts;
    };
    return {
        {"Chip by driver", "Medians; both directions together in duplex.",
         each(tests_, {.type = "bar"}, &ChartBuilder::draw_headline)},
        {"Sweep curves", "Medians at each point.",
         each(curves_, {.type = "line"}, &ChartBuilder::draw_sweep)},
        {"Throughput over time",
         "The run nearest the median. In iperf3's own files, TX shows what was sent.",
         each(panels_, {.type = "line", .x_title = "seconds", .y_title = "Mbit/s"},
              &ChartBuilder::draw_time)},
        {"Load on each core",
         "One full core can hold the rate down while the average looks idle. IRQ marks the core "
         "that takes the controller's interrupts.",
         each(panels_, {.type = "bar"}, &ChartBuilder::draw_cores)},
        {"Frames per URB",
         "Estimated from the traced URBs' sizes and the mean size of a frame. Further right means "
         "fewer completions for the same traffic.",
         each(panels_, cumulative_chart("frames per URB", "% of URBs with at most"),
              &ChartBuilder::draw_frames)},
        {"URB completion times",
         "From submission to completion. An RX URB waits for traffic, so a deep queue lengthens "
         "its time.",
         each(panels_, cumulative_chart("µs", "% of URBs within"),
              &ChartBuilder::draw_completions)},
        {"Round-trip times", "All runs together.",
         each(panels_, cumulative_chart("ms", "% of pings within"),
              &ChartBuilder::draw_round_trips)},
    };
  }

 private:
  void draw_headline(Chart& chart, const Cell& cell) {
    const auto value = cell.median(cell.headline());
    if (!value) return;
    chart.y_title = measure_of(cell.headline()).unit;
    plot(chart, palette_.series(cell),
         {{category(chart, cell.driver.empty() ? "" : cell.subject), *value}});
  }

  void draw_sweep(Chart& chart, const Cell& cell) {
    chart.x_title = cell.sweep->parameter;
    if (cell.good.empty()) return;
    chart.y_title = measure_of(cell.headline()).unit;
    const bool duplex = cell.headline() == "total_mbit" && cell.find("tx_mbit") != nullptr &&
                        cell.find("rx_mbit") != nullptr;
    const auto draw = [&](std::string_view metric, const char* suffix) {
      if (const auto value = cell.median(metric))
        plot(chart, palette_.series(cell, suffix), {{category(chart, cell.sweep->value), *value}});
    };
    draw(duplex ? "tx_mbit" : cell.headline(), duplex ? "TX" : "");
    if (duplex) draw("rx_mbit", "RX");
  }

  void draw_time(Chart& chart, const Cell& cell) {
    if (cell.good.empty() || cell.sweep || cell.counted()) return;
    const result::Run& run = median_run(cell);
    if (run.tx) plot(chart, palette_.series(cell, run.rx ? "TX" : ""), rate_over_time(*run.tx));
    if (run.rx) plot(chart, palette_.series(cell, run.tx ? "RX" : ""), rate_over_time(*run.rx));
  }

  void draw_cores(Chart& chart, const Cell& cell) {
    const auto& window = cell.first.run->window;
    if (!window || cell.sweep) return;
    chart.y_title = cell.counted() ? "instructions per byte" : "% busy";
    const auto interrupted = result::interrupt_cpu(*window);
    std::vector<Point> points;
    for (std::size_t i = 0; i < window->cpus.size(); ++i) {
      const unsigned cpu = window->cpus[i].cpu;
      if (i == chart.categories.size()) chart.categories.push_back(fmt::format("CPU{}", cpu));
      if (cpu == interrupted) chart.categories[i] = fmt::format("CPU{} (IRQ)", cpu);
      const auto value = cell.median(
          fmt::format("cpu{}_{}", cpu, cell.counted() ? "instructions_per_byte" : "busy_pct"));
      if (value) points.push_back({as_real(i), *value});
    }
    plot(chart, palette_.series(cell), points);
  }

  template <typename Points>
  void draw_trace(Chart& chart, const Cell& cell, Points points_of) {
    if (cell.traced.empty()) return;
    const result::UrbTrace& trace = *cell.traced.front().run->trace;
    if (trace.tx) plot(chart, palette_.series(cell, "TX"), points_of(*trace.tx));
    if (trace.rx) plot(chart, palette_.series(cell, "RX"), points_of(*trace.rx));
  }

  void draw_frames(Chart& chart, const Cell& cell) {
    draw_trace(chart, cell, [](const result::EndpointTrace& endpoint) {
      if (endpoint.frames.value_or(0) == 0 || endpoint.bytes == 0) return std::vector<Point>();
      std::vector<Point> points =
          cumulative(endpoint.size_bytes, as_real(endpoint.bytes) / as_real(*endpoint.frames));
      // A URB smaller than the mean frame still holds a frame.
      for (Point& point : points) point[0] = std::max(point[0], 1.0);
      return points;
    });
  }

  void draw_completions(Chart& chart, const Cell& cell) {
    if (!cell.counted())
      draw_trace(chart, cell, [](const result::EndpointTrace& endpoint) {
        return cumulative(endpoint.completion_us, 1);
      });
  }

  void draw_round_trips(Chart& chart, const Cell& cell) {
    if (!cell.counted()) plot(chart, palette_.series(cell), round_trip_shares(cell));
  }

  Palette palette_;
  Groups<std::string, Cells> tests_;   // every adapter and driver
  Groups<std::string, Cells> panels_;  // every driver of one adapter
  Groups<std::string, Cells> curves_;  // those, at every point of a sweep
};

}  // namespace

std::vector<Gallery> make_charts(const Analysis& analysis) {
  std::vector<Gallery> galleries = ChartBuilder(analysis).build();
  std::erase_if(galleries, [](const Gallery& gallery) { return gallery.charts.empty(); });
  return galleries;
}

}  // namespace usbeth::report
