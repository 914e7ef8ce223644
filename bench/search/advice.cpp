#include "search/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/json.hpp"
#include "base/table.hpp"
#include "base/wrap.hpp"
#include "report/advice.hpp"
#include "report/commands.hpp"
#include "report/wording.hpp"
#include "usbeth/log.hpp"
#include "usbeth/terminal.hpp"

namespace usbeth::search {
namespace {

using report::joined;

std::string shown_name(const Candidate& candidate, const Site& site) {
  return report::name_of(candidate.driver, candidate.settings, site.kernel_driver);
}

result::Caveats caveats_of(const Outcome& outcome, const Goal& goal, const Site& site) {
  report::CaveatFinder finder;
  const Tried &chosen = outcome.finalists.at(outcome.chosen), &current = outcome.finalists.front();
  const report::Candidate best = figures_of(chosen, current, goal);
  for (const Tried& tried : outcome.finalists) {
    if (&tried == &chosen || is_ruled_out(tried, current, goal)) continue;
    const report::Candidate other = figures_of(tried, current, goal);
    const std::string name = shown_name(tried.candidate, site);
    finder.add_standing({best.figures, other.figures}, name);
    finder.add_losses({best.tie_breakers, other.tie_breakers}, name);
    if (goal.metric != "total_mbit") finder.add_losses({rate_of(chosen), rate_of(tried)}, name);
  }
  // A driver that was no finalist may still answer more requests.
  for (const Tried& tried : outcome.explored) {
    if (std::ranges::count(outcome.finalists, tried.candidate, &Tried::candidate) != 0) continue;
    const Tried& own = chosen.values.empty() ? outcome.explored.front() : chosen;
    finder.add_losses(
        {figures_of(own, own, goal).tie_breakers, figures_of(tried, tried, goal).tie_breakers},
        shown_name(tried.candidate, site));
  }
  return finder.caveats();
}

std::string answer_of(const Outcome& outcome, const Goal& goal, const Site& site) {
  return report::tell_conclusion(conclusion_of(outcome, goal, site), site.kernel_driver);
}

std::string verdict_of(const Outcome& outcome) {
  constexpr std::array verdicts{"keep", "winner", "tie", "out-of-time"};
  return verdicts.at(static_cast<std::size_t>(outcome.verdict));
}

Strings commands_of(const Outcome& outcome, const Goal& goal, const Site& site) {
  if (outcome.chosen == 0) return {};
  return report::lasting_commands(conclusion_of(outcome, goal, site), site.adapter);
}

table::Table table_of(const std::vector<Tried>& list, const Goal& goal, const Site& site,
                      bool with_ratios) {
  const report::Measure& measure = report::measure_of(goal.metric);
  const auto spread = [](const std::vector<double>& values) {
    return values.empty() ? "-" : report::with_spread(report::summarise(values));
  };
  table::Table table{.columns = {{"Set-up"}, {"Runs", true}, {std::string(measure.unit), true}}};
  if (!measure.higher_is_better) table.columns.push_back({"Mbit/s", true});
  table.columns.push_back({"Requests/s", true});
  if (with_ratios) table.columns.push_back({"Against yours"});
  for (const Tried& tried : list) {
    const bool yours = &tried == &list.front();
    Strings row{shown_name(tried.candidate, site) + (yours ? " (yours)" : ""),
                std::to_string(tried.values.size()), spread(tried.values)};
    if (!measure.higher_is_better) row.push_back(spread(tried.mbit));
    row.push_back(spread(tried.requests_per_s));
    if (with_ratios && !yours && !tried.values.empty()) {
      row.push_back(report::judged(report::ratio_of(report::summarise(tried.values),
                                                    report::summarise(list.front().values))));
    }
    row.resize(table.columns.size());
    table.add(row);
  }
  return table;
}

Json json_of(const Candidate& candidate, const Site& site) {
  return {{"driver", candidate.driver},
          {"driver_name", report::name_of(candidate.driver, {}, site.kernel_driver)},
          {"settings", candidate.settings}};
}

Json json_of(const std::vector<Tried>& list, const Site& site) {
  Json all = Json::array();
  for (const Tried& tried : list) {
    all.push_back(json_of(tried.candidate, site));
    all.back()["values"] = tried.values;
    all.back()["mbit"] = tried.mbit;
    all.back()["requests_per_s"] = tried.requests_per_s;
  }
  return all;
}

}  // namespace

result::Conclusion conclusion_of(const Outcome& outcome, const Goal& goal, const Site& site) {
  const auto median = [](const Tried& tried) {
    return tried.values.empty() ? std::nullopt
                                : std::optional(report::summarise(tried.values).median);
  };
  const Tried &chosen = outcome.finalists.at(outcome.chosen), &current = outcome.finalists.front();
  unsigned measured = 0;
  for (const Tried& tried : outcome.explored) measured += tried.values.empty() ? 0U : 1U;
  return {.verdict = verdict_of(outcome),
          .driver = chosen.candidate.driver,
          .settings = chosen.candidate.settings,
          .metric = std::string(goal.metric),
          .value = median(chosen),
          .current_value = median(current),
          .cut_short = !outcome.exhausted || !outcome.missing_drivers.empty(),
          .replaces_usbeth = current.candidate.driver == "usbeth",
          .early = site.early,
          .takeover_flags = current.candidate.takeover_flags,
          .others_tried = std::max(measured, 1U) - 1,
          .missing_drivers = outcome.missing_drivers,
          .caveats = caveats_of(outcome, goal, site),
          .requests_compared = !chosen.requests_per_s.empty() && !current.requests_per_s.empty()};
}

Strings advice_of(const Outcome& outcome, const Goal& goal, const Site& site) {
  const Strings commands = commands_of(outcome, goal, site);
  if (commands.empty()) return {answer_of(outcome, goal, site)};
  return {answer_of(outcome, goal, site), "Run: " + joined(commands, " && ")};
}

std::string format_text(const Outcome& outcome, const Goal& goal, const Site& site) {
  const table::Style style{.width = terminal::columns().value_or(100), .indent = 2};
  const auto prose = [&](const std::string& sentences) {
    return fmt::format("{}\n", fmt::join(wrap(printable(sentences), style.width), "\n"));
  };
  std::string text = site.emulation.empty() ? "" : prose(site.emulation) + "\n";
  text += fmt::format("Explored{}\n", outcome.exhausted ? "" : ", as far as the time allowed") +
          format(table_of(outcome.explored, goal, site, false), style);
  if (!outcome.finalists.front().values.empty()) {
    text += "\nFresh runs\n" + format(table_of(outcome.finalists, goal, site, true), style);
  }
  text += "\n" + prose(answer_of(outcome, goal, site));
  const Strings commands = commands_of(outcome, goal, site);
  if (!commands.empty()) text += "\nTo make it permanent:\n";
  for (const auto& command : commands) text += "  " + printable(command) + "\n";
  return text;
}

std::string format_json(const Outcome& outcome, const Goal& goal, const Site& site) {
  const Json chosen = json_of(outcome.finalists.at(outcome.chosen).candidate, site);
  return json_text({{"goal", goal.name},
                    {"metric", goal.metric},
                    {"emulated", !site.emulation.empty()},
                    {"verdict", verdict_of(outcome)},
                    {"answer", answer_of(outcome, goal, site)},
                    {"exhausted", outcome.exhausted},
                    {"winner", outcome.verdict == Verdict::winner ? chosen : Json()},
                    {"recommended", chosen},
                    {"commands", commands_of(outcome, goal, site)},
                    {"finalists", json_of(outcome.finalists, site)},
                    {"explored", json_of(outcome.explored, site)}});
}

}  // namespace usbeth::search
