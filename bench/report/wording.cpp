#include "report/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "usbeth/log.hpp"

namespace usbeth::report {
namespace {

// clang-format off
constexpr auto measures = std::to_array<Measure>({
    {"total_mbit", "rate", "Mbit/s", true, "is faster", "is slower"},
    {"tx_mbit", "TX rate", "Mbit/s", true, "sends faster", "sends slower"},
    {"rx_mbit", "RX rate", "Mbit/s", true, "receives faster", "receives slower"},
    {"packets_per_s", "packet rate", "packets/s", true, "delivers more packets", "delivers fewer packets"},
    {"requests_per_s", "request rate", "requests/s", true, "answers more requests", "answers fewer requests"},
    {"rtt_p99_ms", "p99 round trip", "ms", false, "has a shorter p99 round trip", "has a longer p99 round trip"},
    {"cores_per_gbit", "CPU time", "cores per Gbit/s", false, "needs less CPU per byte", "needs more CPU per byte"},
    {"instructions_per_byte", "work", "instructions per byte", false, "runs fewer instructions per byte", "runs more instructions per byte"},
    {"interrupts_per_mib", "interrupt count", "interrupts per MiB", false, "raises fewer interrupts per byte", "raises more interrupts per byte"},
});
// clang-format on

std::string factor(double value) {
  return value >= 0.1 && value < 10 ? fmt::format("{:.2f}", value) : number(value);
}

// U+2028 to U+202E and U+2066 to U+2069: line separators and the controls of writing direction.
bool starts_with_reordering(std::string_view text) {
  if (text.size() < 3) return false;
  const auto last = static_cast<unsigned char>(text[2]);
  return (text.starts_with("\xe2\x80") && last >= 0xa8 && last <= 0xae) ||
         (text.starts_with("\xe2\x81") && last >= 0xa6 && last <= 0xa9);
}

}  // namespace

std::string joined(const Strings& parts, std::string_view between) {
  std::string text;
  for (const std::string& part : parts) {
    if (!text.empty() && !part.empty()) text += between;
    text += part;
  }
  return text;
}

std::string listed(const Strings& parts) {
  if (parts.size() < 2) return joined(parts, "");
  return joined({parts.begin(), parts.end() - 1}, ", ") + " and " + parts.back();
}

std::string capitalised(std::string text) {
  if (text.starts_with("the ")) text[0] = 'T';
  return text;
}

std::string listed_or_counted(const Strings& parts, std::string_view thing) {
  return parts.size() > 5 ? counted(parts.size(), thing) : listed(parts);
}

std::string counted(std::size_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string number(double value) {
  const double size = std::abs(value);
  if (size >= 1e12 || (size < 0.001 && size > 0)) return fmt::format("{:.1e}", value);
  if (size >= 99.95 || value == std::round(value)) return fmt::format("{:.0f}", value);
  return fmt::format("{:.{}f}", value, size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3);
}

std::string percent(double value) { return number(std::round(value) + 0.0) + "%"; }

std::string with_spread(const Summary& summary) {
  if (summary.values.size() < 2 || summary.median <= 0) return number(summary.median);
  return fmt::format("{} ±{}%", number(summary.median),
                     number(std::round(50 * (summary.most - summary.least) / summary.median)));
}

std::string times(const Ratio& ratio) {
  return ratio.of_medians ? factor(*ratio.of_medians) + "×" : "against 0";
}

std::string judged(const Ratio& ratio) {
  if (ratio.difference == Difference::too_few_runs) return times(ratio) + " (one run)";
  // The interval is of the means, and must not leave out the ratio that it follows.
  const double shown = ratio.of_medians.value_or(ratio.value.value_or(0));
  const std::string low = factor(std::min(ratio.low.value_or(shown), shown));
  const std::string high = factor(std::max(ratio.high.value_or(shown), shown));
  if (ratio.difference == Difference::inconclusive)
    return fmt::format("inconclusive ({}× to {}×)", low, high);
  if (!ratio.clear()) return (ratio.of_medians ? times(ratio) + " " : "") + "no clear difference";
  return ratio.low ? fmt::format("{} ({}–{})", times(ratio), low, high) : times(ratio);
}

const Measure& measure_of(std::string_view metric) {
  for (const Measure& measure : measures) {
    if (measure.metric == metric) return measure;
  }
  throw std::out_of_range(fmt::format("{} is no measure", metric));
}

std::string plain(std::string_view text) {
  const std::string clean = printable(text);
  std::string kept;
  for (std::string_view rest = clean; !rest.empty();) {
    const bool reordering = starts_with_reordering(rest);
    kept += reordering ? '?' : rest.front();
    rest.remove_prefix(reordering ? 3 : 1);
  }
  return kept;
}

}  // namespace usbeth::report
