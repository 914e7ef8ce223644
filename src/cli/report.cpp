#include "report/report.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>

#include "cli/commands.hpp"
#include "cli/option_types.hpp"
#include "cli/rig_options.hpp"
#include "result/file.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::cli {
namespace {

// In the order of report::Format.
const std::vector<std::string> report_formats{"table", "markdown", "csv", "json", "html"};

// With --baseline, 1 means a regression and nothing else.
constexpr int status_unchecked = 3;

struct ReportArguments {
  std::vector<std::string> files;
  std::vector<std::string> labels;
  std::vector<std::string> references;
  std::string title;
  std::string format = "table";
  std::optional<std::string> baseline;
  unsigned tolerance_pct = 5;
};

report::Input load_input(const std::string& file) {
  return {file == "-" ? "standard input" : file, result::load(file == "-" ? "/dev/stdin" : file)};
}

std::vector<report::Input> load_inputs(const ReportArguments& arguments) {
  const Strings &files = arguments.files, &labels = arguments.labels;
  if (!labels.empty() && labels.size() != files.size()) {
    throw UsageError(
        fmt::format("give one --label for each of the {} files, in their order, not {}",
                    files.size(), labels.size()));
  }
  std::vector<report::Input> inputs;
  std::set<std::filesystem::path> seen;
  std::set<std::string> labelled;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string& file = files[i];
    // Pooling a result with itself, or with a copy, would pass one run off as two that agree.
    std::error_code ignored;
    const auto real = std::filesystem::canonical(file, ignored);
    if (!seen.insert(real.empty() ? std::filesystem::path(file) : real).second) continue;
    report::Input input = load_input(file);
    input.label_is_name = !labels.empty() && !labels[i].empty();
    if (input.label_is_name) input.result.label = labels[i];
    if (input.result.label.empty() || labelled.insert(result::to_text(input.result)).second)
      inputs.push_back(std::move(input));
  }
  return inputs;
}

int print_report(const ReportArguments& arguments) {
  const std::vector<report::Input> inputs = load_inputs(arguments);
  report::Options options = report::options_for_stdout();
  options.title = arguments.title;
  options.references = arguments.references;
  options.format = static_cast<report::Format>(std::ranges::find(report_formats, arguments.format) -
                                               report_formats.begin());
  options.tolerance_pct = arguments.tolerance_pct;
  if (arguments.baseline) options.baseline = load_input(*arguments.baseline);

  const report::Report made = report::make_report(inputs, options);
  if (std::fwrite(made.text.data(), 1, made.text.size(), stdout) != made.text.size() ||
      std::fflush(stdout) != 0) {
    std::clearerr(stdout);  // or it would be reported again, as a regression's status
    throw_errno("cannot write the report");
  }
  for (const std::string& regression : made.regressions) log::error("regression: " + regression);
  for (const std::string& gap : made.unchecked) log::error("not checked: " + gap);
  if (!made.regressions.empty()) return 1;
  return made.unchecked.empty() ? 0 : status_unchecked;
}

int run_report(const ReportArguments& arguments) {
  try {
    return print_report(arguments);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    if (!arguments.baseline) throw;
    log::error(error.what());
    return status_unchecked;
  }
}

}  // namespace

Action add_report(CLI::App& app) {
  const auto arguments = std::make_shared<ReportArguments>();
  app.add_option("FILE", arguments->files,
                 "Results of usbeth bench, or output of iperf3 -J; - for standard input")
      ->required()
      ->type_name("");
  app.add_option("--format", arguments->format, "table (the default), markdown, csv, json or html")
      ->check(one_of(report_formats))
      ->type_name("FORMAT");
  app.add_option("--title", arguments->title, "The report's heading")->type_name("TEXT");
  add_repeatable(app, "--label", arguments->labels, "TEXT",
                 "The name of a file's adapter; one for each file, in their order");
  add_repeatable(app, "--reference", arguments->references, "NAME",
                 "The adapter, or the driver, to compare the others with");
  auto* baseline =
      app.add_option(
             "--baseline", arguments->baseline,
             "Compare with this result; exit 1 on a regression, and 3 if it\ncould not be checked")
          ->type_name("FILE");
  add_number(app, "--tolerance", arguments->tolerance_pct, 0, 100,
             "A loss of up to N percent is no regression (default 5)")
      ->needs(baseline);
  app.footer(
      "Examples:\n  usbeth report result.json\n  usbeth report pi4.json pi5.json --format html "
      ">report.html\n"
      "  usbeth report new.json --baseline old.json");
  return [arguments] { return run_report(*arguments); };
}

}  // namespace usbeth::cli
