#include "search/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/json.hpp"
#include "base/table.hpp"
#include "base/wrap.hpp"
#include "report/commands.hpp"
#include "report/wording.hpp"
#include "usbeth/log.hpp"
#include "usbeth/terminal.hpp"

namespace usbeth::search {
namespace {

using report::joined, report::number;

std::string with_unit(const Tried& tried, const Goal& goal) {
  return fmt::format("{} {}", number(report::summarise(tried.values).median),
                     report::measure_of(goal.metric).unit);
}

std::string why_keep(const Outcome& outcome) {
  if (outcome.finalists.size() == 1) {
    return fmt::format(
        "None of the {} other set-ups was {:.0f}% better.",
        std::ranges::count_if(outcome.explored,
                              [](const Tried& tried) { return !tried.values.empty(); }) -
            1,
        100 * least_gain);
  }
  const bool scattered = std::ranges::any_of(outcome.finalists, [&](const Tried& tried) {
    return &tried != &outcome.finalists.front() && !tried.values.empty() &&
           ratio_between(tried, outcome.finalists.front()).inconclusive();
  });
  return scattered
             ? "The runs scatter too widely to show a difference; try longer ones, with --seconds."
             : "What looked better at first was not clearly so in fresh runs.";
}

std::string verdict_of(const Outcome& outcome, const Goal& goal) {
  if (outcome.verdict == Verdict::keep) return "Keep what you have. " + why_keep(outcome);
  if (outcome.verdict == Verdict::out_of_time) {
    return "The time ran out before anything could be confirmed. Give it more, with --time.";
  }
  const Tried &chosen = outcome.finalists.at(outcome.chosen), &current = outcome.finalists.front();
  const std::string gain =
      fmt::format("{} against your {} ({})", with_unit(chosen, goal), with_unit(current, goal),
                  report::times(ratio_between(chosen, current)));
  if (outcome.verdict == Verdict::winner) {
    return fmt::format("The best set-up is {}: {}.", chosen.candidate.name(), gain);
  }
  const Tried& other = outcome.finalists.at(outcome.chosen == 1 ? 2 : 1);
  if (other.values.empty()) {
    return fmt::format(
        "There is no single winner: {} gives {}, and {} may be as good, but had no fresh runs.",
        chosen.candidate.name(), gain, other.candidate.name());
  }
  return fmt::format(
      "There is no single winner: {0} and {1} show no clear difference. {0} {2}, and "
      "gives {3}.",
      chosen.candidate.name(), other.candidate.name(),
      outcome.chosen == 1 ? "changes less" : "did better against yours", gain);
}

std::string answer_of(const Outcome& outcome, const Goal& goal) {
  Strings sentences{verdict_of(outcome, goal)};
  if (!outcome.missing_drivers.empty()) {
    sentences.push_back(fmt::format("{} could not be tried; the result says why.",
                                    report::listed(outcome.missing_drivers)));
  } else if (!outcome.exhausted && outcome.verdict != Verdict::out_of_time) {
    sentences.emplace_back("Some settings were not tried; a longer --time may find more.");
  }
  return joined(sentences, " ");
}

std::string verdict_of(const Outcome& outcome) {
  constexpr std::array verdicts{"keep", "winner", "tie", "out-of-time"};
  return verdicts.at(static_cast<std::size_t>(outcome.verdict));
}

Strings commands_of(const Outcome& outcome, const Goal& goal, const Site& site) {
  if (outcome.chosen == 0) return {};
  return report::lasting_commands(conclusion_of(outcome, goal, site), site.adapter);
}

table::Table table_of(const std::vector<Tried>& list, const Goal& goal, bool with_ratios) {
  const report::Measure& measure = report::measure_of(goal.metric);
  table::Table table{.columns = {{"Set-up"}, {"Runs", true}, {std::string(measure.unit), true}}};
  if (!measure.higher_is_better) table.columns.push_back({"Mbit/s", true});
  if (with_ratios) table.columns.push_back({"Against yours"});
  for (const Tried& tried : list) {
    const bool yours = &tried == &list.front(), ran = !tried.values.empty();
    Strings row{tried.candidate.name() + (yours ? " (yours)" : ""),
                std::to_string(tried.values.size()),
                ran ? report::with_spread(report::summarise(tried.values)) : "-"};
    if (ran && !measure.higher_is_better)
      row.push_back(number(report::summarise(tried.mbit).median));
    if (ran && with_ratios && !yours)
      row.push_back(report::judged(ratio_between(tried, list.front())));
    row.resize(table.columns.size());
    table.add(row);
  }
  return table;
}

Json json_of(const Candidate& candidate) {
  return {{"driver", candidate.driver}, {"settings", candidate.settings}};
}

Json json_of(const std::vector<Tried>& list) {
  Json all = Json::array();
  for (const Tried& tried : list) {
    all.push_back(json_of(tried.candidate));
    all.back()["values"] = tried.values;
    all.back()["mbit"] = tried.mbit;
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
  return {.verdict = verdict_of(outcome),
          .driver = chosen.candidate.driver,
          .settings = chosen.candidate.settings,
          .metric = std::string(goal.metric),
          .value = median(chosen),
          .current_value = median(current),
          .cut_short = !outcome.exhausted || !outcome.missing_drivers.empty(),
          .replaces_usbeth = current.candidate.driver == "usbeth",
          .early = site.early,
          .takeover_flags = current.candidate.takeover_flags};
}

Strings advice_of(const Outcome& outcome, const Goal& goal, const Site& site) {
  const Strings commands = commands_of(outcome, goal, site);
  if (commands.empty()) return {answer_of(outcome, goal)};
  return {answer_of(outcome, goal), "Run: " + joined(commands, " && ")};
}

std::string format_text(const Outcome& outcome, const Goal& goal, const Site& site) {
  const table::Style style{.width = terminal::columns().value_or(100), .indent = 2};
  const auto prose = [&](const std::string& sentences) {
    return fmt::format("{}\n", fmt::join(wrap(printable(sentences), style.width), "\n"));
  };
  std::string text = site.emulation.empty() ? "" : prose(site.emulation) + "\n";
  text += fmt::format("Explored{}\n", outcome.exhausted ? "" : ", as far as the time allowed") +
          format(table_of(outcome.explored, goal, false), style);
  if (!outcome.finalists.front().values.empty()) {
    text += "\nFresh runs\n" + format(table_of(outcome.finalists, goal, true), style);
  }
  text += "\n" + prose(answer_of(outcome, goal));
  const Strings commands = commands_of(outcome, goal, site);
  if (!commands.empty()) text += "\nTo make it permanent:\n";
  for (const auto& command : commands) text += "  " + printable(command) + "\n";
  return text;
}

std::string format_json(const Outcome& outcome, const Goal& goal, const Site& site) {
  const Json chosen = json_of(outcome.finalists.at(outcome.chosen).candidate);
  return json_text({{"goal", goal.name},
                    {"metric", goal.metric},
                    {"emulated", !site.emulation.empty()},
                    {"verdict", verdict_of(outcome)},
                    {"answer", answer_of(outcome, goal)},
                    {"exhausted", outcome.exhausted},
                    {"winner", outcome.verdict == Verdict::winner ? chosen : Json()},
                    {"recommended", chosen},
                    {"commands", commands_of(outcome, goal, site)},
                    {"finalists", json_of(outcome.finalists)},
                    {"explored", json_of(outcome.explored)}});
}

}  // namespace usbeth::search
