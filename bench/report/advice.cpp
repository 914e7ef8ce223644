#include "report/advice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/commands.hpp"
#include "report/drivers.hpp"
#include "report/groups.hpp"
#include "report/known_words.hpp"

namespace usbeth::report {
namespace {

// Single runs prove nothing, but so large a loss in them is not kept from the user.
constexpr double least_loss_in_one_run = 0.1;

// A conclusion may come from a stranger, whose text must not pass for advice.
result::Conclusion in_known_words(result::Conclusion found) {
  result::Caveats& caveats = found.caveats;
  for (Strings* names : {&found.missing_drivers, &caveats.ties, &caveats.inconclusive})
    std::ranges::transform(*names, names->begin(), known_setup);
  for (result::Loss& loss : caveats.losses) {
    loss.against = known_setup(loss.against);
    if (loss.test != "echo" && loss.test != "throughput") loss.test = "another test";
  }
  return found;
}

std::string why_keep(const result::Conclusion& found) {
  const result::Caveats& caveats = found.caveats;
  if (!caveats.inconclusive.empty()) {
    return fmt::format("The runs are inconclusive against {}; try longer ones, with --seconds.",
                       listed(caveats.inconclusive));
  }
  if (!caveats.ties.empty())
    return fmt::format("In fresh runs it ties with {}.", listed(caveats.ties));
  if (!found.others_tried) return "";
  return fmt::format("None of the {} other set-ups was clearly better.", *found.others_tried);
}

std::string what_was_left_out(const result::Conclusion& found) {
  if (!found.missing_drivers.empty()) {
    return listed(found.missing_drivers) + " could not be tried; the result says why.";
  }
  return found.cut_short ? "Some settings were not tried; a longer --time may find more." : "";
}

}  // namespace

void CaveatFinder::add_standing(const Comparison& comparison, const std::string& rival) {
  const Standing standing = comparison.standing();
  if (standing == Standing::better || standing == Standing::worse) return;
  (standing == Standing::tie ? found_.ties : found_.inconclusive).push_back(rival);
}

void CaveatFinder::add_losses(const Comparison& comparison, const std::string& rival) {
  for (const Comparison::Test& test : comparison.tests) {
    const bool one_run = test.ratio.difference == Difference::too_few_runs;
    const bool lost = one_run ? test.gain < -std::log1p(least_loss_in_one_run)
                              : test.is_lost() && test.gain < -std::log1p(least_gain);
    if (!lost || !test.ratio.of_medians) continue;
    auto& [gain, loss] = losses_[test.mine->test];
    if (test.gain >= gain) continue;
    gain = test.gain;
    loss = {test.mine->test, rival, *test.ratio.of_medians, one_run};
  }
}

result::Caveats CaveatFinder::caveats() const {
  std::multimap<double, result::Loss> by_gain;
  for (const auto& [test, loss] : losses_) by_gain.insert(loss);
  result::Caveats all = found_;
  for (const auto& [gain, loss] : by_gain) all.losses.push_back(loss);
  return all;
}

std::string list_losses(const result::Caveats& caveats) {
  Groups<std::string, Strings> by_rival;
  for (const result::Loss& loss : caveats.losses) {
    by_rival[loss.against].push_back(
        fmt::format("{} ({}{}{})", loss.test, times({.of_medians = loss.ratio}),
                    // More is worse only for a time, or for work.
                    loss.ratio > 1 ? " as long" : "", loss.one_run ? ", in one run" : ""));
  }
  Strings clauses;
  for (const auto& [rival, tests] : by_rival) clauses.push_back(rival + " at " + listed(tests));
  return joined(clauses, "; and than ");
}

std::string tell_losses(const result::Caveats& caveats) {
  return caveats.losses.empty() ? "" : fmt::format("It is worse than {}.", list_losses(caveats));
}

std::string tell_choice(const std::string& name, const std::string& figures,
                        const result::Caveats& caveats) {
  const std::string ties = listed(caveats.ties), doubts = listed(caveats.inconclusive);
  std::string claim = name + " is best";
  if (!ties.empty()) {
    claim = fmt::format("{} ties with {}", name, ties);
    if (!doubts.empty()) claim += ", and is inconclusive against " + doubts;
  } else if (!doubts.empty()) {
    claim = fmt::format("{} is inconclusive against {}", name, doubts);
  }
  return joined({capitalised(joined({claim, figures}, ": ")) + ".", tell_losses(caveats)}, " ");
}

std::string name_of(const std::string& driver, const result::Settings& settings,
                    const std::string& module) {
  return joined({real_name(driver, module), joined(words_of(settings, ""), " ")}, " ");
}

std::string tell_conclusion(const result::Conclusion& saved, const std::string& module) {
  const result::Conclusion conclusion = in_known_words(saved);
  const std::string left_out = what_was_left_out(conclusion);
  if (conclusion.verdict == "out-of-time") {
    return "The time ran out before anything could be confirmed. Give it more, with --time.";
  }
  if (conclusion.verdict == "keep") {
    return joined(
        {"Keep what you have.", why_keep(conclusion), tell_losses(conclusion.caveats), left_out},
        " ");
  }
  const auto is_among = [](const std::string& word, const Strings& words) {
    return std::ranges::count(words, word) != 0;
  };
  if (!is_among(conclusion.verdict, {"winner", "tie"}) ||
      !is_among(conclusion.driver, {"kernel", "kernel-tuned", "usbeth"}) ||
      !is_among(conclusion.metric, {"total_mbit", "rtt_p99_ms", "cores_per_gbit"})) {
    return "";
  }
  std::string figures;
  if (conclusion.value && conclusion.current_value) {
    figures =
        fmt::format("{0} {2} against your {1} {2} ({3})", number(*conclusion.value),
                    number(*conclusion.current_value), measure_of(conclusion.metric).unit,
                    times({.of_medians = quotient(*conclusion.value, *conclusion.current_value)}));
  }
  result::Caveats caveats = conclusion.caveats;
  // Releases before 0.4.0 did not keep with which.
  if (conclusion.verdict == "tie" && caveats.ties.empty() && caveats.inconclusive.empty()) {
    caveats.ties = {"another"};
  }
  const auto settings = known_settings(conclusion.settings).value_or(result::Settings{});
  const std::string name =
      "the set-up " + known_setup(name_of(conclusion.driver, settings, module));
  const bool untested = conclusion.driver == "usbeth" && !conclusion.requests_compared;
  return joined({tell_choice(name, figures, caveats), untested ? requests_untested : "", left_out},
                " ");
}

}  // namespace usbeth::report
