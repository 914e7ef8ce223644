#include "report/tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "report/bottleneck.hpp"
#include "report/groups.hpp"
#include "report/setup.hpp"

namespace usbeth::report {
namespace {

// A column, and how a cell fills it.
struct Field {
  Column column;
  std::function<Entry(const Cell&)> fill;
};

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
               const std::vector<Field>& fields) {
  Table table{std::move(title), std::move(note), {{"Adapter"}, {"Driver"}}};
  for (const Field& field : fields) table.columns.push_back(field.column);
  for (const Cell& cell : analysis.cells) {
    Row row{cell.test(), {{cell.subject}, {cell.driver}}};
    for (const Field& field : fields) row.entries.push_back(field.fill(cell));
    if (std::any_of(row.entries.begin() + 2, row.entries.end(),
                    [](const Entry& entry) { return !entry.text.empty(); })) {
      table.rows.push_back(std::move(row));
    }
  }
  drop_empty_columns(table);
  return table;
}

// Where the counters give no URB figure, a traced run may.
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

Entry ratio_entry(const Pair* pair, std::string_view metric) {
  const auto ratio = pair != nullptr ? pair->ratio(metric) : std::nullopt;
  if (!ratio) return {};
  return {judged(*ratio), !ratio->clear()                       ? Tone::plain
                          : measure_of(metric).improves(*ratio) ? Tone::good
                                                                : Tone::bad};
}

std::string against_reference(const Analysis& analysis) {
  std::set<std::string> names;
  for (const Pair& pair : analysis.drivers) names.insert(pair.reference->driver);
  return "Against " + (names.size() == 1 ? *names.begin() : "the first driver");
}

Entry runs_entry(const Cell& cell) {
  if (cell.status() != "ok") return {std::string(cell.status()), Tone::bad};
  if (cell.bad.empty()) return {cell.good.empty() ? "" : std::to_string(cell.good.size())};
  return {fmt::format("{}/{}", cell.good.size(), cell.good.size() + cell.bad.size()), Tone::bad};
}

Entry wire_entry(const Cell& cell) {
  Strings shares;
  for (const char* metric : {"tx_ceiling_pct", "rx_ceiling_pct"}) {
    if (const auto share = cell.median(metric)) shares.push_back(number(std::round(*share)));
  }
  return {joined(shares, "/")};
}

// In the directions that carry the load.
Entry frames_per_urb_entry(const Cell& cell) {
  Strings figures;
  for (const std::string way : {"tx", "rx"}) {
    const auto frames = median_or_traced(cell, way + "_frames_per_urb");
    const bool loaded =
        way == "tx" ? cell.first.run->tx.has_value() : cell.first.run->rx.has_value();
    if (frames && loaded) figures.push_back(fmt::format("{:.1f}", *frames));
  }
  return {joined(figures, "/")};
}

Table main_table(const Analysis& analysis, bool brief) {
  const auto when_counted = [](std::string heading, std::string_view metric) -> Field {
    return {{std::move(heading), true}, [metric](const Cell& cell) {
              return cell.counted() ? spread_entry(cell, metric) : Entry();
            }};
  };
  const auto versus = [&](const Cell& cell) {
    Entry entry = ratio_entry(analysis.driver_pair(cell), cell.headline());
    if (!entry.text.empty() && cell.headline() == "rtt_p99_ms") entry.text.insert(0, "p99 ");
    return entry;
  };
  std::vector<Field> fields{{{"Runs", true}, runs_entry},
                            spread_field("TX Mbit/s", "tx_mbit"),
                            spread_field("RX Mbit/s", "rx_mbit"),
                            median_field("p99 ms", "rtt_p99_ms"),
                            spread_field("Instr./byte", "instructions_per_byte"),
                            when_counted("IRQs/MiB", "interrupts_per_mib")};
  if (brief) {
    fields.push_back(median_field("Lost %", "loss_pct"));
    fields.push_back(median_field("IRQs/s", "interrupts_per_s"));
    fields.push_back({{"Frames per URB", true}, frames_per_urb_entry});
  } else {
    fields.insert(fields.begin() + 3, {{"Wire %", true}, wire_entry});
  }
  fields.push_back({{against_reference(analysis)}, versus});
  return tabulate(analysis, "Results",
                  "Medians ± half the range of the runs; ratios with 95% confidence intervals. TX "
                  "is from the board.",
                  fields);
}

std::string with_unit(const Cell& cell, const Measure& measure) {
  const auto value = cell.median(measure.metric);
  return value ? fmt::format("{} {}", number(*value), measure.unit) : std::string(cell.status());
}

Table pair_table(std::string title, const std::vector<Pair>& pairs,
                 std::string (*name_reference)(const Cell&)) {
  Table table{std::move(title), "", {{"Adapter"}, {"Driver"}, {"Against"}, {"Ratio"}}};
  for (const Pair& pair : pairs) {
    const Cell& cell = *pair.cell;
    const Entry ratio = ratio_entry(&pair, cell.headline());
    if (ratio.text.empty()) continue;
    table.rows.push_back(
        {fmt::format("{}, {}", cell.test(), measure_of(cell.headline()).name),
         {{cell.subject}, {cell.driver}, {name_reference(*pair.reference)}, ratio}});
  }
  drop_empty_columns(table);
  return table;
}

Table baseline_table(const Analysis& analysis) {
  Table table{"Against the baseline",
              "",
              {{"Adapter"}, {"Driver"}, {"Figure"}, {"Baseline", true}, {"Now"}, {"Ratio"}}};
  for (const Change& change : analysis.changes) {
    const Cell& cell = *change.pair.cell;
    const Measure& measure = measure_of(change.metric);
    const auto before = change.pair.reference->median(change.metric);
    Entry ratio = ratio_entry(&change.pair, change.metric);
    if (change.regression) {
      if (change.ratio && !change.ratio->clear()) ratio.text = times(*change.ratio);
      ratio = {joined({change.ratio ? ratio.text : "", "regression"}, " "), Tone::bad};
    }
    table.rows.push_back({cell.test(),
                          {{cell.subject},
                           {cell.driver},
                           {std::string(measure.name)},
                           {before ? number(*before) : ""},
                           {with_unit(cell, measure)},
                           ratio}});
  }
  drop_empty_columns(table);
  return table;
}

// For a count that is of interest only where it is not zero.
Field count_field(std::string heading, std::string_view metric) {
  return {{std::move(heading), true}, [metric](const Cell& cell) {
            return Entry{cell.median(metric) > 0 ? number(*cell.median(metric)) : ""};
          }};
}

Entry drops_entry(const Cell& cell) {
  constexpr std::string_view prefix = "drops_";
  Strings places;
  for (const auto& [metric, summary] : cell.metrics) {
    if (metric.starts_with(prefix) && summary.median > 0)
      places.push_back(number(summary.median) + " " + metric.substr(prefix.size()));
  }
  return {joined(places, ", ")};
}

Field sum_field(std::string heading, std::string_view suffix) {
  return {{std::move(heading), true}, [suffix](const Cell& cell) {
            const auto tx = cell.median("tx" + std::string(suffix));
            const auto rx = cell.median("rx" + std::string(suffix));
            return Entry{tx || rx ? number(tx.value_or(0) + rx.value_or(0)) : ""};
          }};
}

std::vector<Table> detail_tables(const Analysis& analysis) {
  return {
      tabulate(analysis, "CPU and interrupts",
               "Cores per Gbit/s is the busy time of all cores, for each Gbit delivered.",
               {median_field("Busiest core %", "busiest_core_pct"),
                median_field("IRQ core %", "interrupt_core_pct"),
                median_field("Cores per Gbit/s", "cores_per_gbit"),
                median_field("IRQ core instr./byte", "interrupt_core_instructions_per_byte"),
                median_field("IRQs/s", "interrupts_per_s"),
                median_field("IRQs per packet", "interrupts_per_packet"),
                {{"Limit"},
                 [](const Cell& cell) { return Entry{std::string(find_bottleneck(cell).kind)}; }}}),
      tabulate(analysis, "URBs",
               "Completion times are medians, from submission, in a separate traced run.",
               {median_field("URBs/s", "urbs_per_s"),
                median_field("TX frames per URB", "tx_frames_per_urb"),
                median_field("RX frames per URB", "rx_frames_per_urb"),
                median_field("TX bytes per URB", "tx_bytes_per_urb"),
                median_field("RX bytes per URB", "rx_bytes_per_urb"),
                median_field("TX done in µs", "tx_completion_p50_us"),
                median_field("RX done in µs", "rx_completion_p50_us")}),
      tabulate(analysis, "Loss and fairness", "Jain's index is 1 when all streams get the same.",
               {sum_field("Offered Mbit/s", "_offered_mbit"),
                median_field("Delivered packets/s", "packets_per_s"),
                median_field("Lost %", "loss_pct"),
                median_field("Retransmits", "retransmits"),
                median_field("Jain", "jain"),
                count_field("PAUSE", "pause_frames"),
                {{"Drops"}, drops_entry}}),
      tabulate(analysis, "Round trips", "",
               {spread_field("p50 ms", "rtt_p50_ms"), spread_field("p99 ms", "rtt_p99_ms"),
                median_field("Lost %", "rtt_loss_pct")}),
      tabulate(analysis, "Clock and heat", "",
               {median_field("Lowest MHz", "lowest_mhz"),
                median_field("Highest °C", "highest_celsius")}),
  };
}

// A fact that every adapter shares is given once.
Table setup_table(const Analysis& analysis) {
  Groups<std::string, Groups<std::string, Strings>> subjects_by_fact;
  std::set<std::string> seen;
  for (const Cell& cell : analysis.cells) {
    if (!seen.insert(cell.subject).second) continue;
    for (const Fact& fact : facts_of(cell.first)) {
      if (fact.scope != Scope::same_driver && fact.scope != Scope::workload)
        subjects_by_fact[fact.name][fact.value].push_back(cell.subject);
    }
  }
  Table table{"Set-up", "", {{"Item"}, {"Value"}}};
  for (const auto& [name, values] : subjects_by_fact) {
    Strings told;
    for (const auto& [value, subjects] : values)
      told.push_back(subjects.size() == seen.size() ? value : listed(subjects) + ": " + value);
    table.rows.push_back({"", {{name}, {joined(told, "; ")}}});
  }
  return table;
}

}  // namespace

Tables make_tables(const Analysis& analysis, bool brief) {
  if (brief) return {.results = {main_table(analysis, true)}};
  Tables tables{setup_table(analysis),
                {main_table(analysis, false),
                 pair_table("Adapter against adapter", analysis.adapters,
                            [](const Cell& cell) { return cell.subject; }),
                 baseline_table(analysis)},
                detail_tables(analysis)};
  tables.details.push_back(
      pair_table("Sweeps", analysis.points, [](const Cell& cell) { return cell.point(); }));
  for (auto* list : {&tables.results, &tables.details})
    std::erase_if(*list, [](const Table& table) { return table.rows.empty(); });
  return tables;
}

}  // namespace usbeth::report
