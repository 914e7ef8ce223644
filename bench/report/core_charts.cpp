// The charts that show what each core does, for one driver above the other.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/charts.hpp"

namespace usbeth::report {
namespace {

constexpr const char* interrupt_colour = "#d7191c";
constexpr const char* softirq_colour = "#9467bd";
constexpr const char* program_colour = "#b4bbc3";

void add_heading(Chart& chart, const Series& driver, const std::string& remark) {
  chart.headings.push_back(
      {chart.categories.size(), joined({driver.label, remark}, ": "), driver.colour});
  chart.add_row("");
}

// In the order of drawing, so that an interrupt covers what it interrupts.
std::vector<Series> timeline_series() {
  return {{"other programs", program_colour}, {"the driver's threads", "#17becf"},
          {"softirq", softirq_colour},        {"interrupt", interrupt_colour},
          {"URB completes", "#8c564b"},       {"packet enters the stack", "ink"}};
}

std::size_t series_of(const result::Track& track) {
  if (track.kind == "task") {
    const std::string& name = track.name;
    return name == "usbeth" || name == "usbeth-receive" || name.starts_with("napi/") ? 1 : 0;
  }
  constexpr std::array kinds{"softirq", "interrupt", "completion"};
  return 2 + static_cast<std::size_t>(std::ranges::find(kinds, track.kind) - kinds.begin());
}

// "65 interrupts, packets on CPU0"
std::string gist_of(const result::Timeline& timeline) {
  std::size_t interrupts = 0;
  Strings cpus;
  for (const result::Track& track : timeline.tracks) {
    if (track.kind == "interrupt") interrupts += track.starts_ns.size();
    if (track.kind == "packet") cpus.push_back(fmt::format("CPU{}", track.cpu));
  }
  return joined({counted(interrupts, "interrupt"), listed(cpus)}, ", packets on ");
}

}  // namespace

Chart timeline_chart(const Panel& panel, Palette& palette) {
  const auto milliseconds = [](result::Count ns) {
    return std::round(static_cast<double>(ns) / 100) / 1e4;
  };
  Chart chart{.type = "timeline", .unit = "ms", .series = timeline_series()};
  for (const Cell* cell : panel) {
    const result::InterruptTrace* trace = cell->interrupts();
    if (trace == nullptr || !trace->timeline || cell->counted()) continue;
    const result::Timeline& timeline = *trace->timeline;
    chart.most = std::max(chart.most, milliseconds(timeline.length_ns));
    add_heading(chart, palette.series(*cell), gist_of(timeline));
    std::map<unsigned, double> rows;
    for (const unsigned cpu : timeline.cpus) rows[cpu] = chart.add_row(fmt::format("CPU{}", cpu));
    for (const result::Track& track : timeline.tracks) {
      for (std::size_t i = 0; rows.contains(track.cpu) && i < track.starts_ns.size(); ++i) {
        Point point{rows[track.cpu], milliseconds(track.starts_ns[i])};
        if (i < track.durations_ns.size()) point.push_back(milliseconds(track.durations_ns[i]));
        chart.series.at(series_of(track)).points.push_back(std::move(point));
      }
    }
  }
  std::erase_if(chart.series, [](const Series& series) { return series.points.empty(); });
  return chart;
}

Chart core_time_chart(const Panel& panel, Palette& palette) {
  Chart chart{.type = "stack", .unit = "% of a core", .most = 100};
  for (const Cell* cell : panel) {
    if (cell->find("busiest_core_pct") == nullptr) continue;
    add_heading(chart, palette.series(*cell), "");
    for (const unsigned cpu : cell->cpus()) {
      const auto figure = [&](const char* name) {
        return cell->median(fmt::format("cpu{}_{}", cpu, name));
      };
      const auto processes = cell->processes_on(cpu);
      const bool named = !processes.empty() && processes[0].second >= 10;
      const double row =
          chart.add_row(joined({figure("interrupts_per_s") >= 1 ? "IRQ" : "",
                                named ? processes[0].first : "", fmt::format("CPU{}", cpu)},
                               ", "));
      // Medians of the parts need not add up to the median of the whole.
      double rest = figure("busy_pct").value_or(0);
      for (const auto& [name, series] :
           {std::pair{"irq_pct", Series{"interrupt", interrupt_colour}},
            {"softirq_pct", {"softirq", softirq_colour}},
            {"system_pct", {"system", "#5c6773"}},
            {"user_pct", {"user", "#17becf"}}}) {
        const auto share = figure(name);
        if (!share) continue;
        chart.plot(series, {{row, std::min(*share, rest)}});
        rest -= std::min(*share, rest);
      }
      chart.plot({figure("user_pct") ? "missed by the ticks" : "busy", program_colour},
                 {{row, rest}});
    }
  }
  return chart;
}

}  // namespace usbeth::report
