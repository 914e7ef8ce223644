// One function for each format. Each escapes all text in its own way.
#pragma once

#include "report/analysis.hpp"

namespace usbeth::report {

std::string to_terminal(const Analysis& analysis, const Options& options);
std::string to_markdown(const Analysis& analysis);
std::string to_csv(const Analysis& analysis);
std::string to_json(const Analysis& analysis);
std::string to_html(const Analysis& analysis);

// "higher", "lower", "no clear difference", "inconclusive" or "too few runs".
std::string_view difference_name(Difference difference);

}  // namespace usbeth::report
