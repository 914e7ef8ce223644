// The parts from which tables are made.
#pragma once

#include <functional>

#include "report/tables.hpp"

namespace usbeth::report {

// A column, and how a cell fills it.
struct Field {
  Column column;
  std::function<Entry(const Cell&)> fill;
};

void drop_empty_columns(Table& table);
// A row for each of the wanted cells that fills any of the fields.
Table tabulate(const Analysis& analysis, std::string title, std::string note,
               const std::vector<Field>& fields, bool (*is_wanted)(const Cell&) = nullptr);

// Where the counters give no URB figure, a traced run may.
std::optional<double> median_or_traced(const Cell& cell, const std::string& metric);
Field median_field(std::string heading, const std::string& metric);
Entry spread_entry(const Cell& cell, std::string_view metric);
Field spread_field(std::string heading, std::string_view metric);

// Without rows, unless there are several adapters.
Table ranking_table(const Ranking& ranking);
Table ways_table(const Ranking& ranking);
std::vector<Table> detail_tables(const Analysis& analysis);

}  // namespace usbeth::report
