// The tables that the terminal, Markdown and HTML share. Their text is not yet escaped.
#pragma once

#include "base/table.hpp"
#include "report/analysis.hpp"

namespace usbeth::report {

using table::Column, table::Entry, table::Row, table::Table, table::Tone;

// A table with nothing to show has no rows.
struct Tables {
  Table setup;
  std::vector<Table> results;  // the main one first
  std::vector<Table> details;
};

// When brief, there is no set-up and no detail, and the first result has the chief of the details.
Tables make_tables(const Analysis& analysis, bool brief = false);

}  // namespace usbeth::report
