// The ranking of several adapters, as a table and as a chart.
#include <fmt/core.h>

#include "report/advice.hpp"
#include "report/charts.hpp"
#include "report/commands.hpp"
#include "report/drivers.hpp"
#include "report/fields.hpp"

namespace usbeth::report {
namespace {

bool is_shown(const Ranking& ranking) {
  return ranking.is_contest() && cell_of(ranking.adapters.front().best()).adapter() != nullptr;
}

std::string rank_text(const RankedAdapter& adapter) {
  if (!adapter.shares_rank) return std::to_string(adapter.rank);
  return fmt::format("{} ({})", adapter.rank, standing_name(*adapter.shares_rank));
}

std::string score_text(std::optional<double> score) {
  return score ? times({.of_medians = score}) : "";
}

std::string way_there(const RankedAdapter& adapter) {
  const Cell& cell = cell_of(adapter.best());
  if (cell.adapter() == nullptr) return "";
  const auto commands = commands_for(cell);
  if (commands != "") return commands.value_or("");
  return cell.was_tuned ? "Tune as this machine was" : "Plug it in";
}

}  // namespace

Table ranking_table(const Ranking& ranking) {
  if (!is_shown(ranking)) return {};
  Table table{"Ranking",
              fmt::format("A score is the geometric mean of {}, where {} has 1.",
                          listed_or_counted(ranking.tests, "test"), ranking.reference),
              {{"Rank"},
               {"Adapter"},
               {"Link, Mbit/s", true},
               {"Out of the box"},
               {"Score", true},
               {"At its best"},
               {"Score", true},
               {"Then worse than"}}};
  for (const RankedAdapter& adapter : ranking.adapters) {
    const result::AdapterSetup* setup = cell_of(adapter.best()).adapter();
    const Candidate* found = adapter.as_found();
    table.add({rank_text(adapter), adapter.subject,
               setup != nullptr && setup->link_mbit ? number(*setup->link_mbit) : "",
               found != nullptr ? found->name : "", score_text(adapter.score_as_found),
               adapter.best().name, score_text(adapter.best_score), list_losses(adapter.caveats)});
  }
  drop_empty_columns(table);
  return table;
}

// Apart from the ranking, so that each command has a line to itself.
Table ways_table(const Ranking& ranking) {
  if (!is_shown(ranking)) return {};
  Table table{"How to get there", "", {{"Adapter"}, {"To have it at its best"}}};
  for (const RankedAdapter& adapter : ranking.adapters) {
    table.add({adapter.subject, way_there(adapter)});
    if (is_other_kernel_driver(cell_of(adapter.best()).role)) table.note = switch_effect;
  }
  return table;
}

std::optional<Chart> ranking_chart(const Ranking& ranking) {
  if (!is_shown(ranking)) return std::nullopt;
  Chart chart{.title = "Each adapter out of the box, and at its best",
              .type = "bar",
              .unit = fmt::format("score, where {} has 1", ranking.reference)};
  for (const RankedAdapter& adapter : ranking.adapters) {
    const double row = chart.add_row(adapter.subject);
    const auto plot = [&](const Series& series, double score) {
      chart.plot(series, {{row, score, score, score}});
    };
    if (adapter.score_as_found) plot({"Out of the box", "#999999"}, *adapter.score_as_found);
    plot({"At its best", "#cc79a7"}, adapter.best_score);
  }
  return chart;
}

}  // namespace usbeth::report
