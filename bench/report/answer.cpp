// The answer that opens a report.
#include <fmt/core.h>

#include <algorithm>

#include "report/analysis.hpp"
#include "report/bottleneck.hpp"
#include "report/commands.hpp"
#include "report/known_words.hpp"
#include "report/ranking.hpp"
#include "report/sweeps.hpp"

namespace usbeth::report {
namespace {

std::string name_of(const Cell& cell) {
  return cell.driver.empty() ? cell.subject
                             : fmt::format("the {} under {}", cell.subject, cell.label);
}

// As much of its name as tells it from the other.
std::string name_beside(const Cell& cell, const Cell& other) {
  const std::string name = cell.subject == other.subject ? cell.label : name_of(cell);
  return cell.sweep && cell.point() != other.point() ? name + " with " + cell.point() : name;
}

std::string capitalised(std::string text) {
  if (text.starts_with("the ")) text[0] = 'T';
  return text;
}

std::string headline_figure(const Cell& cell) {
  const Measure& measure = measure_of(cell.headline());
  const bool both_ways = measure.metric == "total_mbit" && cell.find("tx_mbit") != nullptr &&
                         cell.find("rx_mbit") != nullptr;
  return fmt::format("{}{} {}{}", measure.metric == "rtt_p99_ms" ? "a p99 round trip of " : "",
                     number(cell.shown(measure.metric).value_or(0)), measure.unit,
                     both_ways ? " both ways together" : "");
}

std::string side_by_side(const Contest::Round& round) {
  const auto& [cell, other] = round.pair;
  return fmt::format("{} in {}, against {} for {} ({})", headline_figure(*cell), cell->test(),
                     number(other->shown(cell->headline()).value_or(0)), name_beside(*other, *cell),
                     times(round.ratio));
}

std::string limit_clause(const Cell& cell) {
  const std::string costs = neighbour_costs(cell);
  return costs.empty() ? find_bottleneck(cell).words : costs;
}

std::string limits_of(const Cell& cell, const Cell* other) {
  const std::string own = limit_clause(cell), theirs = other != nullptr ? limit_clause(*other) : "";
  if (own.empty()) return "";
  if (theirs.empty()) return fmt::format("What limits it: {}.", own);
  if (own == theirs) return fmt::format("For both, {}.", own);
  return fmt::format("For {}, {}; for {}, {}.", name_beside(cell, *other), own,
                     name_beside(*other, cell), theirs);
}

constexpr const char* no_command =
    "The result has a setting that this usbeth does not know, so there is no command for it.";

// Nothing if the conclusion is none that a search would draw.
Strings retell_search(const result::Result& result) {
  const result::Conclusion& found = result.conclusion.value();
  const std::string rest = found.cut_short ? " Some settings were not tried." : "";
  if (found.verdict == "keep") return {"Keep what you have." + rest};
  if (found.verdict == "out-of-time")
    return {"The search's time ran out before anything was confirmed."};
  const auto is_among = [](const std::string& word, const Strings& words) {
    return std::ranges::count(words, word) != 0;
  };
  if (!is_among(found.verdict, {"winner", "tie"}) ||
      !is_among(found.driver, {"kernel", "kernel-tuned", "usbeth"}) ||
      !is_among(found.metric, {"total_mbit", "rtt_p99_ms", "cores_per_gbit"})) {
    return {};
  }
  const auto settings = known_settings(found.settings).value_or(result::Settings{});
  std::string claim = found.verdict == "tie" ? "There is no single winner, but the search advises "
                                             : "The best set-up is ";
  claim += joined({found.driver, joined(words_of(settings, ""), " ")}, " ");
  if (found.value && found.current_value) {
    claim += fmt::format(": {0} {2} against your {1} {2}", number(*found.value),
                         number(*found.current_value), measure_of(found.metric).unit);
  }
  Strings sentences{claim + "." + rest};
  const auto commands = commands_for(result);
  if (commands != "") sentences.push_back(commands ? "Run: " + *commands : no_command);
  return sentences;
}

// `tried_others` is whether another driver was measured on that adapter.
std::string next_step(const Cell& cell, bool is_change, bool tried_others) {
  const result::AdapterSetup* adapter = cell.adapter();
  const std::string_view limit = find_bottleneck(cell).kind;
  if (adapter == nullptr)
    return "To compare drivers, and see what limits them, run: sudo usbeth bench --server HOST";
  if (limit == "usb2") return "Move the adapter to a USB 3 port.";
  const auto known = commands_for(cell);
  if (!known) return no_command;
  const std::string& commands = *known;
  if (is_change && !commands.empty()) return "Run: " + commands;
  if (limit.ends_with("core") || (limit.empty() && !tried_others)) {
    return "To look for better settings, run: " + search_command(cell);
  }
  if (limit.empty() || limit == "wire" || limit == "offered") {
    // Without a kernel driver, the adapter was measured under the user's own usbeth.
    const bool was_undone = !commands.empty() && !adapter->kernel_driver.empty();
    return was_undone ? "To have this set-up, run: " + commands : "Keep what you have.";
  }
  return "To find the cause, run this under load: usbeth doctor";
}

class AnswerWriter {
 public:
  explicit AnswerWriter(const Analysis& analysis)
      : analysis_(analysis), lineups_(lineups_of(analysis)) {}

  Answer write() {
    // Its runs are no contest: each finalist has settings of its own.
    if (const auto& inputs = analysis_.inputs; inputs.size() == 1 && inputs[0].result.conclusion) {
      if (Strings told = retell_search(inputs[0].result); !told.empty()) return {std::move(told)};
    }
    if (lineups_.empty()) return {{"Nothing was measured."}};
    choose();
    const Cell& cell = *answer_.figure;
    std::string limits = limits_of(cell, other_), step = follow_up();
    if (const auto& regressions = analysis_.regressions; !regressions.empty()) {
      limits = fmt::format("Figures that are worse than the baseline's: {}.", regressions.size());
    }
    answer_.sentences = {capitalised(claim_) + ".", limits, step};
    std::erase(answer_.sentences, "");
    return std::move(answer_);
  }

 private:
  void choose() {
    lineup_ = &lineups_.front();
    for (const Lineup& next : lineups_) {
      if (Contest(next.best(), lineup_->best()).won()) lineup_ = &next;
    }
    const Entrant& best = lineup_->best();
    std::vector<Contest> contests;
    const auto meet = [&](const Entrant& other) {
      if (&other == &best) return;
      if (Contest contest(best, other); !contest.rounds.empty()) contests.push_back(contest);
    };
    for (const Entrant& driver : lineup_->drivers) meet(driver);
    for (const Lineup& lineup : lineups_) meet(lineup.best());
    if (contests.empty()) return tell_alone(best);

    // Against what the user has, if that lost. Otherwise against the closest rival.
    const Contest& main = &best != &lineup_->reference() && contests.front().won()
                              ? contests.front()
                              : *std::ranges::min_element(contests, {}, [](const Contest& each) {
                                  return std::pair(!each.won(), each.gain);
                                });
    const Contest::Round round = main.telling(main.won() ? 1 : 0);
    answer_.figure = round.pair.cell;
    other_ = round.pair.reference;
    too_few_runs_ = main.too_few_runs();
    const std::string name = name_of(*round.pair.cell);
    if (too_few_runs_) {
      claim_ =
          fmt::format("One run is too few to name a winner: {} gave {}", name, side_by_side(round));
    } else if (!main.won()) {
      claim_ = fmt::format("There is no clear winner: {} gives {}", name, side_by_side(round));
    } else {
      claim_ = fmt::format("{} is best: {}", name, side_by_side(round));
      if (main.has(-1)) claim_ += ", though it is worse in " + main.telling(-1).pair.cell->test();
      add_equals(contests);
    }
  }

  void add_equals(const std::vector<Contest>& contests) {
    Strings equals;
    for (const Contest& contest : contests) {
      if (contest.has(1) || contest.has(-1)) continue;
      equals.push_back(name_beside(*contest.rounds.front().pair.reference, *answer_.figure));
    }
    if (!equals.empty()) claim_ += "; no clear difference from " + joined(equals, " or ");
  }

  void tell_alone(const Entrant& entrant) {
    for (const auto& [test, cell] : entrant) {
      if (answer_.figure == nullptr || weight_of(*cell) > weight_of(*answer_.figure))
        answer_.figure = cell;
    }
    const Cell& cell = *answer_.figure;
    claim_ = fmt::format("{} gives {} in {}", name_of(cell), headline_figure(cell), cell.test());
    for (const Curve& curve : curves_of(analysis_)) {
      const Pair* winner = curve.winner();
      if (curve.reference != &cell && (winner == nullptr || winner->cell != &cell)) continue;
      claim_ = curve.sentence();
      if (winner != nullptr) break;
    }
  }

  std::string follow_up() const {
    const Cell& cell = *answer_.figure;
    if (too_few_runs_) {
      return cell.driver.empty() ? "Repeat each test, and report them together."
                                 : "Run the benchmark again with --repeats 3.";
    }
    const bool is_change =
        &lineup_->best() != &lineup_->reference() || analysis_.departs_from_default(cell);
    // These two are no matter of the driver, so they are not in the lineup.
    for (const Curve& curve : curves_of(analysis_)) {
      const Pair* winner = curve.reference == &cell && !is_change ? curve.winner() : nullptr;
      if (winner == nullptr) continue;
      const auto& [parameter, value] = winner->cell->sweep.value();
      if (parameter == "mtu" || parameter == "cpu-mhz") {
        return fmt::format("Set {}={}.", parameter, value == "max" ? value : known_number(value));
      }
    }
    return next_step(cell, is_change, lineup_->drivers.size() > 1);
  }

  const Analysis& analysis_;
  std::vector<Lineup> lineups_;
  const Lineup* lineup_ = nullptr;
  const Cell* other_ = nullptr;
  std::string claim_;
  bool too_few_runs_ = false;
  Answer answer_;
};

}  // namespace

std::pair<std::string, std::string> Answer::parts_of(const std::string& sentence) {
  const std::size_t colon = sentence.ends_with('.') ? sentence.npos : sentence.find(": ");
  if (colon == sentence.npos) return {sentence, ""};
  return {sentence.substr(0, colon + 1), sentence.substr(colon + 2)};
}

Answer write_answer(const Analysis& analysis) { return AnswerWriter(analysis).write(); }

}  // namespace usbeth::report
