#include "report/tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "report/fields.hpp"
#include "report/groups.hpp"
#include "report/setup.hpp"

namespace usbeth::report {
namespace {

Entry ratio_entry(const Pair* pair, std::string_view metric) {
  const auto ratio = pair != nullptr ? pair->ratio(metric) : std::nullopt;
  if (!ratio) return {};
  return {judged(*ratio), !ratio->clear()                       ? Tone::plain
                          : measure_of(metric).improves(*ratio) ? Tone::good
                                                                : Tone::bad};
}

std::string against_reference(const Analysis& analysis) {
  std::set<std::string> names;
  for (const Pair& pair : analysis.drivers) names.insert(pair.reference->label);
  return "Against " + joined({names.begin(), names.end()}, " or ");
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

Field versus_field(const Analysis& analysis) {
  return {{against_reference(analysis)}, [&analysis](const Cell& cell) {
            Entry entry = ratio_entry(analysis.driver_pair(cell), cell.headline());
            if (!entry.text.empty() && cell.headline() == "rtt_p99_ms")
              entry.text.insert(0, "p99 ");
            return entry;
          }};
}

Table request_table(const Analysis& analysis) {
  return tabulate(analysis, "Requests",
                  "Each request waits for its answer. These are medians of the runs.",
                  {{{"Runs", true}, runs_entry},
                   spread_field("Requests/s", "requests_per_s"),
                   median_field("Median ms", "rtt_p50_ms"),
                   median_field("p99 ms", "rtt_p99_ms"),
                   versus_field(analysis)},
                  [](const Cell& cell) {
                    const auto& trips = cell.first.run->round_trips;
                    return trips && !trips->times_ns.empty() && !cell.counted();
                  });
}

Table main_table(const Analysis& analysis, bool brief) {
  const auto when_counted = [](std::string heading, std::string_view metric) -> Field {
    return {{std::move(heading), true}, [metric](const Cell& cell) {
              return cell.counted() ? spread_entry(cell, metric) : Entry();
            }};
  };
  const auto rate = [](std::string heading, std::string_view metric) -> Field {
    return {{std::move(heading), true}, [metric](const Cell& cell) {
              const bool small_frames = cell.headline() == "packets_per_s";
              return small_frames == (metric == "packets_per_s") ? spread_entry(cell, metric)
                                                                 : Entry();
            }};
  };
  std::vector<Field> fields{{{"Runs", true}, runs_entry},
                            rate("TX Mbit/s", "tx_mbit"),
                            rate("RX Mbit/s", "rx_mbit"),
                            rate("Packets/s", "packets_per_s"),
                            median_field("p99 ms", "rtt_p99_ms"),
                            spread_field("Instr./byte", "instructions_per_byte"),
                            when_counted("IRQs/MiB", "interrupts_per_mib")};
  if (brief) {
    fields.push_back(median_field("Lost %", "loss_pct"));
    fields.push_back(median_field("IRQs/s", "interrupts_per_s"));
    fields.push_back({{"Frames per URB", true}, frames_per_urb_entry});
  } else {
    fields.insert(fields.begin() + 4, {{"Wire %", true}, wire_entry});
  }
  fields.push_back(versus_field(analysis));
  return tabulate(
      analysis, "Results",
      "Medians ± half the range of the runs. Ratios are of the medians, both directions "
      "together, with 95% confidence intervals.",
      fields, [](const Cell& cell) { return cell.headline() != "requests_per_s"; });
}

std::string with_unit(const Cell& cell, const Measure& measure) {
  const auto value = cell.shown(measure.metric);
  return value ? fmt::format("{} {}", number(*value), measure.unit) : std::string(cell.status());
}

Table pair_table(std::string title, const std::vector<Pair>& pairs,
                 std::string (*name_reference)(const Pair&)) {
  Table table{
      std::move(title),
      "",
      {{"Adapter"}, {"Driver"}, {"Figure", true}, {"Against"}, {"Its figure", true}, {"Ratio"}}};
  for (const Pair& pair : pairs) {
    const Cell& cell = *pair.cell;
    const Measure& measure = measure_of(cell.headline());
    const Entry ratio = ratio_entry(&pair, measure.metric);
    if (ratio.text.empty()) continue;
    const auto figure = [&](const Cell* each) {
      return Entry{number(each->shown(measure.metric).value_or(0))};
    };
    table.rows.push_back({fmt::format("{}, {} in {}", cell.test(), measure.name, measure.unit),
                          {{cell.subject},
                           {cell.label},
                           figure(&cell),
                           {name_reference(pair)},
                           figure(pair.reference),
                           ratio}});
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
                           {cell.label},
                           {std::string(measure.name)},
                           {before ? number(*before) : ""},
                           {with_unit(cell, measure)},
                           ratio}});
  }
  drop_empty_columns(table);
  return table;
}

// Those of its settings that some of the others do not share.
std::string own_settings(const Cell& cell, const std::vector<const Cell*>& others) {
  Strings own;
  for (const auto& setting : cell.settings()) {
    const auto shares_it = [&](const Cell* other) {
      return std::ranges::count(other->settings(), setting) != 0;
    };
    if (setting.first == "throttle-mbit" || std::ranges::all_of(others, shares_it)) continue;
    own.push_back(setting.first + "=" + setting.second);
  }
  return joined(own, " ");
}

// The table of the Raspberry Pi articles.
Table throughput_table(const Analysis& analysis) {
  static const std::map<std::string, std::size_t> columns{
      {"tcp-tx", 0}, {"tcp-rx", 0}, {"tcp-duplex", 1}, {"tcp-throttled", 2}};
  std::vector<const Cell*> cells;
  for (const Cell& cell : analysis.cells) {
    const bool plain_or_by_clock = !cell.sweep || cell.sweep->parameter == "cpu-mhz";
    if (plain_or_by_clock && columns.contains(cell.first.run->workload.name))
      cells.push_back(&cell);
  }
  Groups<Strings, std::map<std::string, std::array<Entry, 3>>> rows;
  for (const Cell* each : cells) {
    const Cell& cell = *each;
    for (const std::string way : {"tx", "rx"}) {
      if (cell.find(way + "_mbit") == nullptr) continue;
      auto& entries = rows[{own_settings(cell, cells), cell.subject, cell.label}][way];
      entries.at(columns.at(cell.first.run->workload.name)) = spread_entry(cell, way + "_mbit");
    }
  }
  Table table{
      "Throughput, Mbit/s",
      "Medians ± half the range of the runs. TX is from the board. Half duplex is one direction "
      "at a time.",
      {{"Adapter"},
       {"Driver"},
       {"Setting"},
       {"Way"},
       {"Half duplex", true},
       {"Full duplex", true},
       {"Throttled duplex", true}}};
  for (const auto& [key, ways] : rows) {
    bool first = true;
    for (const auto& [way, title] : {std::pair{"tx", "TX"}, {"rx", "RX"}}) {
      if (!ways.contains(way)) continue;
      Row& row = table.rows.emplace_back();
      row.entries = {{key[1]}, {key[2]}, {key[0]}};
      if (!std::exchange(first, false)) row.entries = std::vector<Entry>(3);
      row.entries.push_back({title});
      row.entries.insert(row.entries.end(), ways.at(way).begin(), ways.at(way).end());
    }
  }
  drop_empty_columns(table);
  return table;
}

Table neighbour_table(const Analysis& analysis) {
  const auto cost = [](const char* beside, const char* alone) -> Field {
    return {{"Cost", true}, [=](const Cell& cell) {
              const auto pct = cost_pct(cell, beside, alone);
              return Entry{pct ? percent(*pct) : ""};
            }};
  };
  const auto together = [](const Cell& cell) {
    return cell.find("alone_mbit") != nullptr ? spread_entry(cell, "total_mbit") : Entry();
  };
  return tabulate(analysis, "Beside a neighbour", "Each alone, and then both together.",
                  {spread_field("Traffic alone, Mbit/s", "alone_mbit"),
                   {{"Together", true}, together},
                   cost("total_mbit", "alone_mbit"),
                   spread_field("Neighbour alone, MB/s", "neighbour_alone_mb_per_s"),
                   spread_field("Together", "neighbour_mb_per_s"),
                   cost("neighbour_mb_per_s", "neighbour_alone_mb_per_s")});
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
  Tables tables{.ranking = {ranking_table(analysis.ranking)},
                .leading = {ways_table(analysis.ranking), throughput_table(analysis),
                            neighbour_table(analysis), baseline_table(analysis)},
                .results = {main_table(analysis, brief)}};
  if (!brief) {
    tables.results.push_back(pair_table("Adapter against adapter", analysis.adapters,
                                        [](const Pair& pair) { return pair.reference->subject; }));
    tables.results.push_back(pair_table("Sweeps", analysis.points, [](const Pair& pair) {
      return pair.against_default() ? "the default" : pair.reference->point();
    }));
    tables.details = detail_tables(analysis);
    tables.details.push_back(setup_table(analysis));
  }
  for (auto* list : {&tables.ranking, &tables.leading, &tables.results, &tables.details})
    std::erase_if(*list, [](const Table& table) { return table.rows.empty(); });
  if (tables.leading.empty() && !tables.results.empty()) {
    tables.leading.push_back(std::move(tables.results.front()));
    tables.results.erase(tables.results.begin());
  }
  // Bulk traffic is never shown without the requests that were measured beside it.
  if (Table requests = request_table(analysis); !requests.rows.empty())
    tables.leading.push_back(std::move(requests));
  return tables;
}

}  // namespace usbeth::report
