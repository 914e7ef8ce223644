// The answer that opens a report.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "report/advice.hpp"
#include "report/analysis.hpp"
#include "report/bottleneck.hpp"
#include "report/commands.hpp"
#include "report/drivers.hpp"
#include "report/known_words.hpp"
#include "report/sweeps.hpp"

namespace usbeth::report {
namespace {

constexpr const char* no_command =
    "The result has a setting that this usbeth does not know, so there is no command for it.";

// Duplex TCP asks the most of a driver, and TCP is what most people run.
int weight_of(const Cell& cell) {
  const std::string& name = cell.first.run->workload.name;
  return name == "tcp-duplex" ? 2 : static_cast<int>(name.starts_with("tcp"));
}

// The test to quote: one that is won if the whole is, and otherwise one that is level.
const Comparison::Test& telling_test(const Comparison& comparison) {
  const bool won = comparison.standing() == Standing::better;
  return *std::ranges::max_element(comparison.tests, {}, [&](const Comparison::Test& test) {
    const bool fits = won ? test.is_won() && test.gain > least_gain : !test.ratio.clear();
    return std::tuple(fits, weight_of(*test.mine->cell), std::abs(test.gain));
  });
}

std::string headline_figure(const Cell& cell) {
  const Measure& measure = measure_of(cell.headline());
  const bool both_ways = measure.metric == "total_mbit" && cell.find("tx_mbit") != nullptr &&
                         cell.find("rx_mbit") != nullptr;
  return fmt::format("{}{} {}{}", measure.metric == "rtt_p99_ms" ? "a p99 round trip of " : "",
                     number(cell.shown(measure.metric).value_or(0)), measure.unit,
                     both_ways ? " both ways together" : "");
}

std::string limit_clause(const Cell& cell) {
  const std::string costs = neighbour_costs(cell);
  return costs.empty() ? find_bottleneck(cell).words : costs;
}

Strings retell_search(const result::Result& result) {
  const result::Conclusion& found = result.conclusion.value();
  const std::string told =
      tell_conclusion(found, result.adapters.empty() ? "" : result.adapters.front().kernel_driver);
  if (told.empty()) return {};
  if (found.verdict == "keep" || found.verdict == "out-of-time") return {told};
  const auto commands = commands_for(result);
  if (commands == "") return {told};
  return {told, commands ? "Run: " + *commands : no_command};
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
  const std::string effect = is_other_kernel_driver(cell.role) ? switch_effect : "";
  if (is_change && !commands.empty()) return joined({effect, "Run: " + commands}, " ");
  if (limit.ends_with("core") || (limit.empty() && !tried_others)) {
    return "To look for better settings, run: " + search_command(cell);
  }
  if (limit.empty() || limit == "wire" || limit == "offered" || limit == "round-trip") {
    // Without a kernel driver, the adapter was measured under the user's own usbeth.
    const bool was_undone = !commands.empty() && !adapter->kernel_driver.empty();
    return was_undone ? joined({effect, "To have this set-up, run: " + commands}, " ")
                      : "Keep what you have.";
  }
  return "To find the cause, run this under load: usbeth doctor";
}

class AnswerWriter {
 public:
  explicit AnswerWriter(const Analysis& analysis)
      : analysis_(analysis),
        ranking_(analysis.ranking),
        first_(ranking_.adapters.front()),
        best_(first_.best()) {}

  Answer write() {
    const Candidate* rival = find_rival();
    if (rival == nullptr) {
      tell_alone();
    } else {
      tell_against(*rival);
    }
    if (ranking_.adapters.size() > 1 && !ranking_.is_contest()) {
      claim_ = "The results have no test in common, so they are not ranked. " + claim_;
    }
    if (const auto& regressions = analysis_.regressions; !regressions.empty()) {
      limits_ = fmt::format("Figures that are worse than the baseline's: {}.", regressions.size());
    }
    Strings sentences{joined({claim_, failures(), untested(), left_out()}, " "), limits_,
                      follow_up()};
    std::erase(sentences, "");
    return {sentences, figure_};
  }

 private:
  // The next adapter. On one adapter it is what the user has, or else the closest other driver.
  const Candidate* find_rival() const {
    if (ranking_.is_contest()) return &ranking_.adapters[1].best();
    const Candidate* closest = nullptr;
    double least = INFINITY;
    for (const Candidate& other : first_.candidates) {
      const Comparison comparison(best_.figures, other.figures);
      if (&other == &best_ || comparison.tests.empty()) continue;
      if (&other == &first_.candidates.front()) return &other;
      if (cell_of(other).label == cell_of(best_).label || comparison.factor() >= least) continue;
      closest = &other;
      least = comparison.factor();
    }
    return closest;
  }

  std::string name_of(const Candidate& candidate) const {
    return cell_of(candidate).subject == first_.subject && !ranking_.is_contest()
               ? candidate.name
               : full_name(candidate);
  }

  void tell_against(const Candidate& rival) {
    const Comparison comparison = ranking_.compare(best_, rival);
    const Comparison::Test& test = telling_test(comparison);
    figure_ = test.mine->cell;
    standing_ = comparison.standing();
    const std::string figures =
        fmt::format("{} in {}, against {} for {} ({})", headline_figure(*figure_), test.mine->test,
                    number(test.theirs->shown), name_of(rival), times(test.ratio));
    if (standing_ == Standing::too_few_runs) {
      claim_ = fmt::format("One run is too few to name a winner: {} gave {}.", full_name(best_),
                           figures);
    } else if (ranking_.is_contest()) {
      claim_ = joined(
          {tell_choice(full_name(best_), figures, caveats_among_adapters()), out_of_the_box()},
          " ");
    } else {
      claim_ = tell_choice(full_name(best_), figures, first_.caveats);
    }
    const std::string own = limit_clause(*figure_), theirs = limit_clause(*test.theirs->cell);
    if (own.empty() || theirs.empty()) return tell_own_limit();
    limits_ = own == theirs ? fmt::format("For both, {}.", own)
                            : fmt::format("For {}, {}; for {}, {}.", name_of(best_), own,
                                          name_of(rival), theirs);
  }

  // Its losses to its own adapter's other drivers count too.
  result::Caveats caveats_among_adapters() const {
    CaveatFinder finder;
    for (const Candidate& other : first_.candidates) {
      if (&other != &best_) finder.add_losses({best_.figures, other.figures}, other.name);
    }
    for (const RankedAdapter& other : std::span(ranking_.adapters).subspan(1)) {
      const Candidate& rival = other.best();
      if (other.rank == 1) finder.add_standing(ranking_.compare(best_, rival), full_name(rival));
      finder.add_losses({best_.figures, rival.figures}, full_name(rival));
    }
    return finder.caveats();
  }

  // Which adapter to buy if nothing is to be set up, unless the answer has said it.
  std::string out_of_the_box() const {
    const auto* best =
        &*std::ranges::max_element(ranking_.adapters, {}, &RankedAdapter::score_as_found);
    if (!std::ranges::all_of(ranking_.adapters, &RankedAdapter::as_found)) return "";
    CaveatFinder finder;
    for (const RankedAdapter& other : ranking_.adapters) {
      if (&other == best) continue;
      const Candidate &mine = *best->as_found(), &theirs = *other.as_found();
      finder.add_standing(ranking_.compare(mine, theirs), "the " + other.subject);
      finder.add_losses({mine.figures, theirs.figures}, "the " + other.subject);
    }
    const auto needs_no_change = [](const RankedAdapter& each) { return each.chosen == 0; };
    if (std::ranges::all_of(ranking_.adapters, needs_no_change)) return "";
    return tell_choice("Out of the box, the " + best->subject, "", finder.caveats());
  }

  void tell_own_limit() {
    const std::string limit = limit_clause(*figure_);
    if (!limit.empty()) limits_ = fmt::format("What limits it: {}.", limit);
  }

  void tell_alone() {
    for (const auto& [key, figure] : best_.figures) {
      if (figure_ == nullptr || weight_of(*figure.cell) > weight_of(*figure_))
        figure_ = figure.cell;
    }
    claim_ = fmt::format("{} gives {} in {}", full_name(best_), headline_figure(*figure_),
                         figure_->test());
    for (const Curve& curve : curves_of(analysis_)) {
      if (curve.reference != figure_) continue;
      claim_ = curve.sentence();
      if (curve.winner() != nullptr) break;
    }
    claim_ = joined({capitalised(claim_) + ".", tell_losses(first_.caveats)}, " ");
    tell_own_limit();
  }

  std::string failures() const {
    Strings sentences;
    if (!best_.failed.empty())
      sentences.push_back(
          fmt::format("{} failed {}.", capitalised(full_name(best_)), listed(best_.failed)));
    for (const RankedAdapter& adapter : ranking_.adapters) {
      for (const Candidate& each : adapter.ruled_out) {
        if (each.name != cell_of(each).label) continue;  // a sweep point of a driver that is named
        sentences.push_back(fmt::format("{} is ruled out, as it failed {}.",
                                        capitalised(full_name(each)), listed(each.failed)));
      }
    }
    return joined(sentences, " ");
  }

  std::string left_out() const {
    if (!ranking_.is_contest() || ranking_.left_out.empty()) return "";
    return fmt::format("The ranking leaves out {}, for which not every adapter has figures.",
                       listed_or_counted(ranking_.left_out, "test"));
  }

  std::string untested() const {
    const auto waits = [](const auto& each) { return each.second.cell->find("requests_per_s"); };
    if (first_.chosen == 0 || cell_of(best_).driver != "usbeth" ||
        figure_->first.run->workload.protocol != "tcp" ||
        std::ranges::any_of(best_.figures, waits)) {
      return "";
    }
    return requests_untested;
  }

  std::string follow_up() const {
    const Cell& cell = *figure_;
    if (standing_ == Standing::too_few_runs) {
      return cell.driver.empty() ? "Repeat each test, and report them together."
                                 : "Run the benchmark again with --repeats 3.";
    }
    const bool is_change = first_.chosen != 0;
    if (standing_ == Standing::inconclusive && !is_change) return "Measure more or longer runs.";
    // These two are no matter of the driver, so they are no candidates.
    for (const Curve& curve : curves_of(analysis_)) {
      const Pair* winner = curve.reference == &cell && !is_change ? curve.winner() : nullptr;
      if (winner == nullptr) continue;
      const auto& [parameter, value] = winner->cell->sweep.value();
      if (parameter != "mtu" && parameter != "cpu-mhz") continue;
      const auto [with_it, without] = figures_at(*winner->cell, analysis_.points);
      const Comparison comparison(with_it, without);
      if (comparison.standing() != Standing::better) continue;
      CaveatFinder finder;
      finder.add_losses(comparison, "the default");
      return joined(
          {fmt::format("Set {}={}.", parameter, value == "max" ? value : known_number(value)),
           tell_losses(finder.caveats())},
          " ");
    }
    const auto is_other = [&](const Candidate& other) {
      return cell_of(other).label != cell.label;
    };
    const bool tried_others =
        !first_.ruled_out.empty() || std::ranges::any_of(first_.candidates, is_other);
    return next_step(cell, is_change, tried_others);
  }

  const Analysis& analysis_;
  const Ranking& ranking_;
  const RankedAdapter& first_;
  const Candidate& best_;
  const Cell* figure_ = nullptr;
  Standing standing_ = Standing::no_common_test;  // against the rival
  std::string claim_;
  std::string limits_;
};

}  // namespace

std::pair<std::string, std::string> Answer::parts_of(const std::string& sentence) {
  const std::size_t colon = sentence.ends_with('.') ? sentence.npos : sentence.find(": ");
  if (colon == sentence.npos) return {sentence, ""};
  return {sentence.substr(0, colon + 1), sentence.substr(colon + 2)};
}

Answer write_answer(const Analysis& analysis) {
  // A search's finalists have met in fresh runs, and those alone decide.
  if (const auto& inputs = analysis.inputs; inputs.size() == 1 && inputs[0].result.conclusion) {
    if (Strings told = retell_search(inputs[0].result); !told.empty()) return {std::move(told)};
  }
  if (analysis.ranking.adapters.empty()) return {{"Nothing was measured."}};
  return AnswerWriter(analysis).write();
}

}  // namespace usbeth::report
