#include "report/report.hpp"

#include <algorithm>
#include <array>

#include "report/formats.hpp"
#include "usbeth/terminal.hpp"

namespace usbeth::report {
namespace {

std::string render(const Analysis& analysis, const Options& options) {
  switch (options.format) {
    case Format::markdown:
      return to_markdown(analysis);
    case Format::csv:
      return to_csv(analysis);
    case Format::json:
      return to_json(analysis);
    case Format::html:
      return to_html(analysis);
    case Format::table:
      break;
  }
  return to_terminal(analysis, options);
}

}  // namespace

std::string_view difference_name(Difference difference) {
  constexpr std::array names{"higher", "lower", "no clear difference", "inconclusive",
                             "too few runs"};
  return names.at(static_cast<std::size_t>(difference));
}

Options options_for_stdout() {
  Options options;
  options.colour = terminal::wants_colour();
  options.columns = terminal::columns().value_or(options.columns);
  return options;
}

Report make_report(const std::vector<Input>& inputs, const Options& options) {
  const Analysis analysis(inputs, options);
  Report report{render(analysis, options), analysis.regressions, analysis.unchecked};
  for (Strings* sentences : {&report.regressions, &report.unchecked})
    std::ranges::transform(*sentences, sentences->begin(), plain);
  return report;
}

}  // namespace usbeth::report
