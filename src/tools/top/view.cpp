#include "top/view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <sstream>

#include "base/table.hpp"
#include "base/wrap.hpp"
#include "observe/cpu_shares.hpp"
#include "usbeth/log.hpp"

namespace usbeth::top {
namespace {

using Figure = std::function<std::optional<double>(const Reading&)>;

std::string shown(std::optional<double> value, int decimals = 0) {
  return value ? fmt::format("{:.{}f}", *value, decimals) : "-";
}

std::optional<double> busiest_core(const Reading& reading) {
  std::optional<double> most;
  for (const auto& cpu : reading.window.cpus) most = std::max(most.value_or(0), percent_busy(cpu));
  return most;
}

void draw_table(Strings& lines, const table::Table& table) {
  std::istringstream text(format(table));
  for (std::string line; std::getline(text, line);) lines.push_back(line);
}

// The limit always gets two lines, so that what follows stays in place.
void draw_limit(Strings& lines, const Reading& reading, std::size_t columns) {
  const auto speed = [](std::optional<double> mbit) {
    return mbit ? shown(mbit) + " Mbit/s" : "-";
  };
  lines.push_back(fmt::format("link {}, USB {}", speed(reading.speeds.link_mbit),
                              speed(reading.speeds.usb_mbit)));
  const std::string words =
      reading.limit.kind.empty() ? "none, as it is idle" : reading.limit.words;
  Strings limit = wrap("limit: " + printable(words), std::max<std::size_t>(columns, 20));
  limit.resize(2);
  append(lines, limit);
}

void draw_traffic(Strings& lines, const Reading& reading) {
  table::Table table{.columns = {{""}}};
  for (const char* heading : {"Mbit/s", "packets/s", "URBs/s", "frames/URB"})
    table.columns.push_back({heading, true, 10});
  const auto direction = [&](const char* name, const observe::Traffic& traffic) {
    table.add({name, shown(reading.mbit(traffic), 1), shown(reading.per_second(frames_of(traffic))),
               shown(reading.per_second(traffic.urbs)), shown(frames_per_urb(traffic), 1)});
  };
  direction("received", reading.window.rx);
  direction("sent", reading.window.tx);
  table.add({"both", "", "", shown(reading.per_second(reading.urbs())),
             shown(reading.frames_per_urb(), 1)});
  draw_table(lines, table);

  Strings places;
  for (const auto& [place, count] : reading.window.drops) {
    if (count != 0) places.push_back(fmt::format("{} {}", shown(reading.per_second(count)), place));
  }
  lines.push_back(
      fmt::format("drops/s   {}", fmt::join(places.empty() ? Strings{"none"} : places, ", ")));
}

void draw_history(Strings& lines, const std::deque<Reading>& history, const Canvas& canvas) {
  static constexpr std::array blocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  static constexpr std::array letters{" ", "_", ".", ":", "-", "=", "+", "*", "#"};
  constexpr std::size_t margins = 14 + 12;
  const std::size_t width = canvas.columns > margins ? canvas.columns - margins : 0;
  const auto strip = [&](const char* name, const Figure& figure) {
    std::vector<double> values;
    for (std::size_t i = history.size() - std::min(width, history.size()); i < history.size();
         ++i) {
      values.push_back(figure(history[i]).value_or(0));
    }
    const double peak = values.empty() ? 0 : std::ranges::max(values);
    std::string bars(width - values.size(), ' ');
    for (const double value : values) {
      const auto level = peak > 0 ? static_cast<std::size_t>(std::ceil(8 * (value / peak))) : 0;
      bars += (canvas.unicode ? blocks : letters).at(level);
    }
    lines.push_back(fmt::format("{:<14}{} max {:>6.0f}", name, bars, peak));
  };
  strip("received", [](const Reading& each) { return each.mbit(each.window.rx); });
  strip("sent", [](const Reading& each) { return each.mbit(each.window.tx); });
  strip("interrupts/s", [](const Reading& each) { return each.per_second(each.interrupts()); });
  strip("busiest core", busiest_core);
}

// The busiest first.
std::string processes_on(const observe::CpuTime& cpu) {
  std::vector<std::pair<double, std::string>> ranked;
  ranked.reserve(cpu.processes.size());
  for (const auto& [name, seconds] : cpu.processes) ranked.emplace_back(seconds, name);
  std::ranges::sort(ranked, std::greater());
  Strings parts;
  for (const auto& [seconds, name] : ranked) {
    const double percent = std::min(100 * seconds / cpu.total_seconds, 100.0);
    if (percent >= 1) parts.push_back(fmt::format("{} {}%", name, shown(percent)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

// With more cores than rows, those that take the interrupt and then the busiest.
void draw_cores(Strings& lines, const Reading& reading, std::size_t rows) {
  auto cpus = reading.window.cpus;
  if (cpus.size() > rows) {
    std::ranges::sort(cpus, std::greater(), [](const observe::CpuTime& cpu) {
      return std::pair(cpu.controller_interrupts.value_or(0), cpu.busy_seconds);
    });
    cpus.resize(rows);
    std::ranges::sort(cpus, {}, &observe::CpuTime::cpu);
  }
  table::Table table{.columns = {{"core"}, {"interrupts/s", true}, {"busy", true}}};
  for (const auto kind : observe::cpu_time_kinds)
    table.columns.push_back({std::string(kind), true});
  table.columns.push_back({"processes"});
  for (const auto& cpu : cpus) {
    Strings row{fmt::format("CPU{}", cpu.cpu), shown(reading.per_second(cpu.controller_interrupts)),
                shown(percent_busy(cpu)) + "%"};
    for (const auto share : shares_of(cpu)) row.push_back(shown(share));
    row.push_back(processes_on(cpu));
    table.add(row);
  }
  draw_table(lines, table);
  if (!cpus.empty()) lines.emplace_back(observe::sampling_note(cpus[0].irq_seconds.has_value()));
}

table::Table plain_table() {
  table::Table table{.columns = {{"interface", false, 15}, {"driver", false, 12}}};
  for (const char* heading :
       {"rx_Mbit", "tx_Mbit", "rx_pkt/s", "tx_pkt/s", "irq/s", "URB/s", "frames/URB", "drops/s"}) {
    table.columns.push_back({heading, true, 6});
  }
  table.columns.push_back({"busy%_by_core"});
  for (const char* heading : {"link_Mbit", "USB_Mbit"}) table.columns.push_back({heading, true});
  table.columns.push_back({"limit"});
  return table;
}

}  // namespace

std::string plain_heading() { return format(plain_table()); }

std::string plain_line(const Reading& reading) {
  const observe::Window& window = reading.window;
  Strings loads;
  for (const auto& cpu : window.cpus) loads.push_back(shown(percent_busy(cpu)));
  const auto rate = [&](std::optional<observe::Count> count) {
    return shown(reading.per_second(count));
  };
  table::Table table = plain_table();
  table.add({reading.interface, reading.driver.empty() ? "-" : reading.driver,
             shown(reading.mbit(window.rx), 1), shown(reading.mbit(window.tx), 1),
             rate(frames_of(window.rx)), rate(frames_of(window.tx)), rate(reading.interrupts()),
             rate(reading.urbs()), shown(reading.frames_per_urb(), 1), rate(reading.drops()),
             fmt::to_string(fmt::join(loads.empty() ? Strings{"-"} : loads, ",")),
             shown(reading.speeds.link_mbit), shown(reading.speeds.usb_mbit),
             std::string(reading.limit.kind.empty() ? "-" : reading.limit.kind)});
  return format(table, {.headings = false});
}

std::vector<std::string> draw(const std::deque<Reading>& history, const Canvas& canvas) {
  const Reading& now = history.back();
  const std::string state = now.driver.empty() ? ": waiting" : " on " + now.driver;
  Strings lines{printable(fmt::format("usbeth top: {}{}    (q quits)", now.interface, state))};
  draw_limit(lines, now, canvas.columns);
  draw_traffic(lines, now);
  lines.emplace_back();
  draw_history(lines, history, canvas);
  lines.emplace_back();
  draw_cores(lines, now, canvas.rows - std::min(canvas.rows, lines.size() + 2));
  lines.resize(std::min(lines.size(), canvas.rows));
  return lines;
}

}  // namespace usbeth::top
