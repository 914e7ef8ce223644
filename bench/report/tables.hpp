// The tables that the terminal, Markdown and HTML share. Their text is not yet escaped.
#pragma once

#include "base/table.hpp"
#include "report/analysis.hpp"

namespace usbeth::report {

using table::Column, table::Entry, table::Row, table::Table, table::Tone;

// None of them is empty.
struct Tables {
  std::vector<Table> ranking;  // one at most
  std::vector<Table> leading;  // they follow the ranking
  std::vector<Table> results;
  std::vector<Table> details;
};

// When brief, there are no details, and the one table of results has the chief of them.
Tables make_tables(const Analysis& analysis, bool brief = false);

// How far the split of a core's time can be trusted.
std::string cpu_time_note(const Analysis& analysis);

}  // namespace usbeth::report
