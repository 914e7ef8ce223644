#include "top/view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "usbeth/log.hpp"

namespace usbeth::top {
namespace {

using Lines = std::vector<std::string>;
using Figure = std::function<std::optional<double>(const Reading&)>;

std::string shown(std::optional<double> value, int decimals = 0) {
  return value ? fmt::format("{:.{}f}", *value, decimals) : "-";
}

std::optional<double> busiest_core(const Reading& reading) {
  std::optional<double> most;
  for (const auto& cpu : reading.window.cpus) most = std::max(most.value_or(0), percent_busy(cpu));
  return most;
}

void draw_traffic(Lines& lines, const Reading& reading) {
  const auto row = [&](auto... cells) {
    lines.push_back(fmt::format("{:<10}{:>10}{:>12}{:>11}{:>12}", cells...));
  };
  const auto direction = [&](const char* name, const observe::Traffic& traffic) {
    row(name, shown(reading.mbit(traffic), 1), shown(reading.per_second(frames_of(traffic))),
        shown(reading.per_second(traffic.urbs)), shown(frames_per_urb(traffic), 1));
  };
  row("", "Mbit/s", "packets/s", "URBs/s", "frames/URB");
  direction("received", reading.window.rx);
  direction("sent", reading.window.tx);
  row("both", "", "", shown(reading.per_second(reading.urbs())),
      shown(reading.frames_per_urb(), 1));

  Lines places;
  for (const auto& [place, count] : reading.window.drops) {
    if (count != 0) places.push_back(fmt::format("{} {}", shown(reading.per_second(count)), place));
  }
  lines.push_back(
      fmt::format("drops/s   {}", fmt::join(places.empty() ? Lines{"none"} : places, ", ")));
}

void draw_history(Lines& lines, const std::deque<Reading>& history, const Canvas& canvas) {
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

// With more cores than rows, those that take the interrupt and then the busiest.
void draw_cores(Lines& lines, const Reading& reading, std::size_t rows) {
  auto cpus = reading.window.cpus;
  if (cpus.size() > rows) {
    std::ranges::sort(cpus, std::greater(), [](const observe::CpuTime& cpu) {
      return std::pair(cpu.controller_interrupts.value_or(0), cpu.busy_seconds);
    });
    cpus.resize(rows);
    std::ranges::sort(cpus, {}, &observe::CpuTime::cpu);
  }
  lines.push_back(fmt::format("{:<10}{:>13}{:>7}", "core", "interrupts/s", "busy"));
  for (const auto& cpu : cpus) {
    const std::string bar(static_cast<std::size_t>(std::lround(percent_busy(cpu) * 0.4)), '|');
    lines.push_back(fmt::format("CPU{:<7}{:>13}{:>6.0f}%  [{:<40}]", cpu.cpu,
                                shown(reading.per_second(cpu.controller_interrupts)),
                                percent_busy(cpu), bar));
  }
}

template <typename... Cells>
std::string plain_row(const Cells&... cells) {
  return fmt::format("{:<10} {:<12} {:>8} {:>8} {:>8} {:>8} {:>7} {:>7} {:>10} {:>7} {}\n",
                     cells...);
}

}  // namespace

std::string plain_heading() {
  return plain_row("interface", "driver", "rx_Mbit", "tx_Mbit", "rx_pkt/s", "tx_pkt/s", "irq/s",
                   "URB/s", "frames/URB", "drops/s", "busy%_by_core");
}

std::string plain_line(const Reading& reading) {
  const observe::Window& window = reading.window;
  Lines loads;
  for (const auto& cpu : window.cpus) loads.push_back(shown(percent_busy(cpu)));
  const auto rate = [&](std::optional<observe::Count> count) {
    return shown(reading.per_second(count));
  };
  return plain_row(
      printable(reading.interface), reading.driver.empty() ? "-" : printable(reading.driver),
      shown(reading.mbit(window.rx), 1), shown(reading.mbit(window.tx), 1),
      rate(frames_of(window.rx)), rate(frames_of(window.tx)), rate(reading.interrupts()),
      rate(reading.urbs()), shown(reading.frames_per_urb(), 1), rate(reading.drops()),
      fmt::to_string(fmt::join(loads.empty() ? Lines{"-"} : loads, ",")));
}

std::vector<std::string> draw(const std::deque<Reading>& history, const Canvas& canvas) {
  const Reading& now = history.back();
  const std::string state = now.driver.empty() ? ": waiting" : " on " + now.driver;
  Lines lines{printable(fmt::format("usbeth top: {}{}    (q quits)", now.interface, state)), ""};
  draw_traffic(lines, now);
  lines.emplace_back();
  draw_history(lines, history, canvas);
  lines.emplace_back();
  draw_cores(lines, now, canvas.rows - std::min(canvas.rows, lines.size() + 1));
  lines.resize(std::min(lines.size(), canvas.rows));
  return lines;
}

}  // namespace usbeth::top
