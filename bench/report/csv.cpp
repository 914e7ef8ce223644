// One row for each cell and metric, so that a new figure needs no new column, and one for each run
// that gave no figures.
#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "report/formats.hpp"
#include "result/file.hpp"

namespace usbeth::report {
namespace {

// An apostrophe keeps a spreadsheet from running the text as a formula. Some locales split at
// semicolons, even within these quotes, so a cell can start after each of them too.
std::string csv_text(std::string_view raw) {
  std::string text;
  bool cell_starts = true;
  for (const char c : plain(raw)) {
    if (cell_starts && std::string_view("=+-@").find(c) != std::string_view::npos) text += '\'';
    cell_starts = c == ';' || (cell_starts && (c == ' ' || c == '"'));
    text += c;
  }
  if (text.find_first_of("\",;") == std::string::npos) return text;
  return '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
}

std::string csv_number(std::optional<double> value) {
  return value ? fmt::format("{:.10g}", *value) : "";
}

std::string csv_ratio(const Pair* pair, std::string_view metric) {
  const auto ratio = pair != nullptr ? pair->ratio(metric) : std::nullopt;
  if (!ratio) return ",,,,";
  return fmt::format("{},{},{},{},{}", csv_text(pair->reference->driver), csv_number(ratio->value),
                     csv_number(ratio->low), csv_number(ratio->high),
                     difference_name(ratio->difference));
}

}  // namespace

std::string to_csv(const Analysis& analysis) {
  std::string text =
      "source,emulated,adapter,driver,workload,sweep_parameter,sweep_value,status,metric,runs,"
      "median,min,max,"
      "against,ratio,ratio_low,ratio_high,difference,reason,driver_name";
  const bool has_boards = std::ranges::any_of(
      analysis.inputs, [](const Input& input) { return !input.result.board.empty(); });
  text += has_boards ? ",board_model\n" : "\n";
  for (const Cell& cell : analysis.cells) {
    const result::SweepPoint point = cell.sweep.value_or(result::SweepPoint());
    const std::string start =
        fmt::format("{},{},{},{},{},{},{}", csv_text(cell.source), cell.first.result->emulated,
                    csv_text(cell.device), csv_text(cell.driver), csv_text(cell.workload),
                    csv_text(point.parameter), csv_text(point.value));
    const std::string end = "," + csv_text(cell.label) +
                            (has_boards ? "," + csv_text(board_of(*cell.first.result)) : "");
    for (const auto& [metric, summary] : cell.metrics) {
      text +=
          fmt::format("{},ok,{},{},{},{},{},{},{}\n", start, csv_text(metric),
                      summary.values.size(), csv_number(summary.median), csv_number(summary.least),
                      csv_number(summary.most), csv_ratio(analysis.driver_pair(cell), metric), end);
    }
    for (const Sample& sample : cell.bad) {
      text += fmt::format("{},{},,,,,,,,,,,{}{}\n", start, result::status_name(sample.run->status),
                          csv_text(sample.run->reason), end);
    }
  }
  return text;
}

}  // namespace usbeth::report
