// Turns results into a report: an answer in words, tables, and in HTML charts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "result/result.hpp"

namespace usbeth::report {

enum class Format { table, markdown, csv, json, html };

struct Input {
  std::string name;  // the file; tells results without a label apart
  result::Result result;
  bool label_is_name =
      false;  // the result's label was given for this report, and names its adapters
};

struct Options {
  Format format = Format::table;
  bool colour = false;
  unsigned columns = 100;
  bool brief = false;  // the table format: only the answer and the main figures
  std::string title;
  std::vector<std::string> references;  // an adapter, a driver, or one of each
  std::optional<Input> baseline;
  double tolerance_pct = 5;  // a smaller loss against the baseline is no regression
};

struct Report {
  std::string text;
  // Against the baseline, one sentence each.
  std::vector<std::string> regressions;
  std::vector<std::string> unchecked;
};

// The table, with the width and colour that suit standard output.
Options options_for_stdout();

Report make_report(const std::vector<Input>& inputs, const Options& options);

}  // namespace usbeth::report
