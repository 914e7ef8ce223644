// The report as JSON, and the charts' data for the page.

#include "base/json.hpp"
#include "report/bottleneck.hpp"
#include "report/charts.hpp"
#include "report/commands.hpp"
#include "report/formats.hpp"
#include "report/setup.hpp"
#include "result/file.hpp"

namespace usbeth::report {
namespace {

// As ASCII, so that no label can send escape sequences to a terminal.
std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

Json identity_of(const Cell& cell) {
  return {{"source", cell.source},
          {"adapter", cell.device},
          {"driver", cell.driver},
          {"driver_name", cell.label},
          {"workload", cell.workload},
          {"sweep", cell.sweep
                        ? Json{{"parameter", cell.sweep->parameter}, {"value", cell.sweep->value}}
                        : Json()},
          {"emulated", cell.first.result->emulated},
          {"board_model", or_null(board_of(*cell.first.result))}};
}

Json json_of(const Ratio& ratio) {
  return {{"ratio", or_null(ratio.value)},
          {"ratio_of_medians", or_null(ratio.of_medians)},
          {"low", or_null(ratio.low)},
          {"high", or_null(ratio.high)},
          {"difference", difference_name(ratio.difference)}};
}

// The keys come from a map, so the ordered object need not search for each.
void add_member(Json& object, const std::string& key, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(key, std::move(value));
}

Json json_of(const Cell& cell) {
  Json json = identity_of(cell);
  json["instructions_counted"] = cell.counted();
  json["status"] = cell.status();
  json["runs"] = cell.good.size();
  json["failures"] = Json::array();
  for (const Sample& sample : cell.bad) {
    json["failures"].push_back(
        {{"status", result::status_name(sample.run->status)}, {"reason", sample.run->reason}});
  }
  json["bottleneck"] = or_null(std::string(find_bottleneck(cell).kind));
  json["steering"] = steering_of(cell.first);
  json["processes"] = Json::array();
  for (const unsigned cpu : cell.cpus()) {
    for (const auto& [name, pct] : cell.processes_on(cpu)) {
      json["processes"].push_back({{"cpu", cpu}, {"name", name}, {"pct", pct}});
    }
  }
  json["metrics"] = Json::object();
  for (const auto& [metric, summary] : cell.metrics) {
    add_member(json["metrics"], metric,
               {{"median", summary.median},
                {"min", summary.least},
                {"max", summary.most},
                {"values", summary.values}});
  }
  return json;
}

Json json_of(const Pair& pair, std::string_view kind) {
  Json json = identity_of(*pair.cell);
  json["kind"] = kind;
  json["against"] = identity_of(*pair.reference);
  json["metrics"] = Json::object();
  for (const auto& [metric, summary] : pair.cell->metrics) {
    if (const auto ratio = pair.ratio(metric)) add_member(json["metrics"], metric, json_of(*ratio));
  }
  return json;
}

Json json_of(const Candidate& candidate, double score) {
  const Cell& cell = cell_of(candidate);
  return {{"driver", cell.driver},
          {"driver_name", cell.label},
          {"score", score},
          {"commands", cell.adapter() != nullptr ? or_null(commands_for(cell)) : Json()}};
}

Json json_of(const Ranking& ranking) {
  Json all = Json::array();
  for (const RankedAdapter& adapter : ranking.adapters) {
    if (ranking.tests.empty()) break;
    Json losses = Json::array();
    for (const result::Loss& loss : adapter.caveats.losses) {
      losses.push_back({{"workload", loss.test}, {"against", loss.against}, {"ratio", loss.ratio}});
    }
    const Candidate* found = adapter.as_found();
    all.push_back(
        {{"rank", adapter.rank},
         {"shared", adapter.shares_rank ? Json(standing_name(*adapter.shares_rank)) : Json()},
         {"source", cell_of(adapter.best()).source},
         {"adapter", cell_of(adapter.best()).device},
         {"out_of_the_box",
          found != nullptr ? json_of(*found, adapter.score_as_found.value()) : Json()},
         {"best", json_of(adapter.best(), adapter.best_score)},
         {"worse_at", losses}});
  }
  return all;
}

Json json_of(const Chart& chart) {
  Json all = Json::array();
  for (const Series& series : chart.series) {
    all.push_back({{"label", plain(series.label)},
                   {"colour", series.colour},
                   {"dashed", series.dashed},
                   {"points", series.points}});
  }
  Strings categories;
  for (const std::string& category : chart.categories) categories.push_back(plain(category));
  Json headings = Json::array();
  for (const Heading& heading : chart.headings) {
    headings.push_back(
        {{"row", heading.row}, {"text", plain(heading.text)}, {"colour", heading.colour}});
  }
  return {{"type", chart.type},        {"x", plain(chart.x_title)},
          {"unit", plain(chart.unit)}, {"least", chart.least},
          {"most", chart.most},        {"categories", categories},
          {"headings", headings},      {"series", all}};
}

}  // namespace

std::string to_json(const Analysis& analysis) {
  Json cells = Json::array();
  for (const Cell& cell : analysis.cells) cells.push_back(json_of(cell));
  Json comparisons = Json::array();
  for (const auto& [kind, pairs] : {std::pair{"driver", &analysis.drivers},
                                    {"adapter", &analysis.adapters},
                                    {"sweep", &analysis.points},
                                    {"baseline", &analysis.baseline}}) {
    for (const Pair& pair : *pairs) comparisons.push_back(json_of(pair, kind));
  }
  Strings verdict;
  for (const Passage& passage : analysis.verdict) append(verdict, passage.sentences);
  const Json report{{"format", "usbeth-report"},
                    {"format_version", 1},
                    {"emulated", !analysis.emulation.empty()},
                    {"title", analysis.title},
                    {"answer", analysis.answer.sentences},
                    {"ranking", json_of(analysis.ranking)},
                    {"method", analysis.method},
                    {"verdict", verdict},
                    {"warnings", analysis.warnings},
                    {"regressions", analysis.regressions},
                    {"unchecked", analysis.unchecked},
                    {"cells", cells},
                    {"comparisons", comparisons}};
  return dump(report, 2) + '\n';
}

std::string to_json(const Chart& chart) { return dump(json_of(chart), -1); }

}  // namespace usbeth::report
