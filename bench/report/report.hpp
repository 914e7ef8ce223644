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
};

struct Options {
  Format format = Format::table;
  bool colour = false;
  unsigned columns = 100;
  bool brief = false;  // the table format: only the answer and the main figures
  std::optional<Input> baseline;
  double tolerance_pct = 5;  // a smaller loss against the baseline is no regression
};

struct Report {
  std::string text;
  std::vector<std::string> regressions;  // against the baseline, one sentence each
};

// The table, with the width and colour that suit standard output.
Options options_for_stdout();

Report make_report(const std::vector<Input>& inputs, const Options& options);

}  // namespace usbeth::report
