#include "report/fields.hpp"

#include <algorithm>
#include <cmath>

namespace usbeth::report {

void drop_empty_columns(Table& table) {
  for (std::size_t i = table.columns.size(); i-- > 0;) {
    if (std::ranges::any_of(table.rows,
                            [&](const Row& row) { return !row.entries[i].text.empty(); }))
      continue;
    const auto place = static_cast<std::ptrdiff_t>(i);
    table.columns.erase(table.columns.begin() + place);
    for (Row& row : table.rows) row.entries.erase(row.entries.begin() + place);
  }
}

Table tabulate(const Analysis& analysis, std::string title, std::string note,
               const std::vector<Field>& fields, bool (*is_wanted)(const Cell&)) {
  Table table{std::move(title), std::move(note), {{"Adapter"}, {"Driver"}}};
  for (const Field& field : fields) table.columns.push_back(field.column);
  for (const Cell& cell : analysis.cells) {
    if (is_wanted != nullptr && !is_wanted(cell)) continue;
    Row row{cell.test(), {{cell.subject}, {cell.label}}};
    for (const Field& field : fields) row.entries.push_back(field.fill(cell));
    if (std::any_of(row.entries.begin() + 2, row.entries.end(),
                    [](const Entry& entry) { return !entry.text.empty(); })) {
      table.rows.push_back(std::move(row));
    }
  }
  drop_empty_columns(table);
  return table;
}

std::optional<double> median_or_traced(const Cell& cell, const std::string& metric) {
  const auto value = cell.median(metric);
  return value ? value : cell.median("traced_" + metric);
}

Field median_field(std::string heading, const std::string& metric) {
  return {{std::move(heading), true}, [metric](const Cell& cell) -> Entry {
            const auto value = median_or_traced(cell, metric);
            if (!value) return {};
            return {number(metric.ends_with("core_pct") ? std::round(*value) : *value)};
          }};
}

Entry spread_entry(const Cell& cell, std::string_view metric) {
  return {cell.find(metric) != nullptr ? with_spread(*cell.find(metric)) : ""};
}

Field spread_field(std::string heading, std::string_view metric) {
  return {{std::move(heading), true},
          [metric](const Cell& cell) { return spread_entry(cell, metric); }};
}

}  // namespace usbeth::report
