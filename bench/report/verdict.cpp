// The verdict in words. It claims a difference only where the interval shows one.
#include <fmt/core.h>

#include <algorithm>

#include "report/analysis.hpp"
#include "report/bottleneck.hpp"
#include "report/groups.hpp"
#include "report/sweeps.hpp"

namespace usbeth::report {
namespace {

// In duplex without a throttle, a direction with less than this share of the other's is starved.
constexpr double starved_share = 0.5;

// The tables hold the drivers' variants in full; the verdict says less of them.
bool is_variant(const Cell& cell) {
  return cell.role.starts_with("kernel-") || cell.role.starts_with("usbeth-") ||
         cell.role.ends_with("-tuned");
}

// How one side of a comparison fared in one metric, test by test.
class Outcomes {
 public:
  void add(const Pair& pair, std::string_view metric) {
    const auto ratio = pair.ratio(metric);
    if (!ratio) return;
    const std::string test = pair.cell->test();
    const std::string with_ratio = fmt::format("{} ({})", test, times(*ratio));
    if (ratio->clear()) {
      (measure_of(metric).improves(*ratio) ? better_ : worse_).push_back(with_ratio);
    } else if (ratio->difference == Difference::unclear) {
      unclear_.push_back(test);
    } else if (ratio->difference == Difference::inconclusive) {
      inconclusive_.push_back(test);
    } else {
      single_.push_back(with_ratio);
    }
  }

  bool all_unclear() const {
    return !unclear_.empty() && better_.empty() && worse_.empty() && inconclusive_.empty() &&
           single_.empty();
  }

  std::string to_sentence(const std::string& one, const std::string& other,
                          const Measure& measure) const {
    Strings clauses;
    if (!better_.empty())
      clauses.push_back(
          fmt::format("{} {} than {} in {}", one, measure.better, other, listed(better_)));
    if (!worse_.empty()) {
      clauses.push_back(
          clauses.empty()
              ? fmt::format("{} {} than {} in {}", one, measure.worse, other, listed(worse_))
              : fmt::format("it {} in {}", measure.worse, listed(worse_)));
    }
    if (!unclear_.empty()) {
      clauses.push_back(clauses.empty()
                            ? fmt::format("{} and {} show no clear difference in {} in {}", one,
                                          other, measure.name, listed(unclear_))
                            : "no clear difference in " + listed(unclear_));
    }
    if (!inconclusive_.empty()) {
      clauses.push_back(clauses.empty()
                            ? fmt::format("the {} of {} against {} is inconclusive in {}",
                                          measure.name, one, other, listed(inconclusive_))
                            : "inconclusive in " + listed(inconclusive_));
    }
    if (!single_.empty()) {
      clauses.push_back(
          fmt::format("the {} of {} against {} in {} rests on one run, too few to tell",
                      measure.name, one, other, listed(single_)));
    }
    return joined(clauses, "; ");
  }

 private:
  Strings better_;
  Strings worse_;
  Strings unclear_;
  Strings inconclusive_;
  Strings single_;
};

// Keyed by the setting, the two sides and the metric.
using OutcomeGroups = Groups<Strings, Outcomes>;

void count(OutcomeGroups& groups, const Pair& pair, Strings key) {
  Strings metrics{std::string(pair.cell->headline())};
  if (!is_variant(*pair.cell) && !pair.cell->sweep)
    metrics.insert(metrics.end(), {"cores_per_gbit", "interrupts_per_mib"});
  key.emplace_back();
  for (const std::string& metric : metrics) {
    key.back() = metric;
    groups[key].add(pair, metric);
  }
}

// Sentences about the same two sides stay together, and one covers all metrics without a clear
// difference.
Strings to_sentences(const OutcomeGroups& groups) {
  Groups<Strings, Strings> paragraphs;
  std::map<Strings, Strings> alike;
  for (const auto& [key, outcomes] : groups) {
    const Strings sides{key[0], key[1], key[2]};
    const Measure& measure = measure_of(key[3]);
    Strings& sentences = paragraphs[sides];
    if (outcomes.all_unclear()) {
      alike[sides].emplace_back(measure.name);
    } else if (const std::string told = outcomes.to_sentence(key[1], key[2], measure);
               !told.empty()) {
      sentences.push_back(told);
    }
  }
  for (const auto& [sides, names] : alike) {
    paragraphs[sides].push_back(
        fmt::format("{} and {} show no clear difference in {}", sides[1], sides[2], listed(names)));
  }
  Strings told;
  for (const auto& [key, sentences] : paragraphs) {
    for (const std::string& sentence : sentences)
      told.push_back(joined({key[0], sentence}, ", ") + ".");
  }
  return told;
}

Strings judge_drivers(const Analysis& analysis) {
  OutcomeGroups groups;
  for (const Pair& pair : analysis.drivers)
    count(groups, pair, {"On " + pair.cell->subject, pair.cell->label, pair.reference->label});
  return to_sentences(groups);
}

Strings judge_adapters(const Analysis& analysis) {
  const bool only_variants = std::ranges::all_of(
      analysis.adapters, [](const Pair& pair) { return is_variant(*pair.cell); });
  OutcomeGroups groups;
  for (const Pair& pair : analysis.adapters) {
    if (is_variant(*pair.cell) && !only_variants) continue;
    const std::string &own = pair.cell->label, &theirs = pair.reference->label;
    const std::string drivers = own == theirs ? own : listed({own, theirs});
    count(groups, pair,
          {pair.cell->driver.empty() ? "Side by side" : "Under " + drivers, pair.cell->subject,
           pair.reference->subject});
  }
  return to_sentences(groups);
}

Strings judge_sweeps(const Analysis& analysis) {
  Strings sentences;
  for (const Curve& curve : curves_of(analysis)) sentences.push_back(curve.sentence() + ".");
  return sentences;
}

Strings judge_neighbours(const Analysis& analysis) {
  Strings sentences;
  for (const Cell& cell : analysis.cells) {
    if (const std::string costs = neighbour_costs(cell); !costs.empty()) {
      sentences.push_back(fmt::format("{}, {}: {}.", cell.who(), cell.test(), costs));
    }
  }
  return sentences;
}

std::string starvation(const Cell& cell) {
  const auto tx = cell.median("tx_mbit");
  const auto rx = cell.median("rx_mbit");
  const bool throttled =
      cell.find("tx_target_mbit") != nullptr || cell.find("rx_target_mbit") != nullptr;
  if (!tx || !rx || throttled || std::min(*tx, *rx) >= starved_share * std::max(*tx, *rx))
    return "";
  return fmt::format("{} starves in {} ({} against {} Mbit/s)", tx < rx ? "TX" : "RX", cell.test(),
                     number(std::min(*tx, *rx)), number(std::max(*tx, *rx)));
}

Strings name_limits(const Analysis& analysis) {
  Groups<std::string, Groups<std::string, Strings>> limits;
  std::map<std::string, Strings> starved;
  for (const Cell& cell : analysis.cells) {
    const Bottleneck bottleneck = find_bottleneck(cell);
    if (!bottleneck.kind.empty()) limits[cell.who()][bottleneck.words].push_back(cell.test());
    if (const std::string words = starvation(cell); !words.empty()) {
      limits[cell.who()];
      starved[cell.who()].push_back(words);
    }
  }
  Strings sentences;
  for (const auto& [who, causes] : limits) {
    Strings clauses;
    for (const auto& [cause, tests] : causes)
      clauses.push_back(fmt::format("in {} {}", listed(tests), cause));
    clauses.push_back(joined(starved[who], "; "));
    sentences.push_back(fmt::format("{}: {}.", who, joined(clauses, "; ")));
  }
  return sentences;
}

Strings judge_against_baseline(const Analysis& analysis) {
  Strings sentences = analysis.regressions;
  append(sentences, analysis.unchecked);
  if (analysis.changes.empty() || !sentences.empty()) return sentences;
  const auto doubts = std::ranges::count_if(analysis.changes, [](const Change& change) {
    return change.ratio && change.ratio->difference == Difference::inconclusive;
  });
  return {fmt::format("No regression; figures compared: {}{}.", analysis.changes.size(),
                      doubts > 0 ? fmt::format(", of which {} inconclusive", doubts) : "")};
}

}  // namespace

std::optional<double> cost_pct(const Cell& cell, std::string_view beside, std::string_view alone) {
  const auto share = quotient(cell.shown(beside).value_or(0), cell.median(alone).value_or(0));
  return share ? std::optional(100 * (1 - *share)) : std::nullopt;
}

std::string neighbour_costs(const Cell& cell) {
  const auto traffic = cost_pct(cell, "total_mbit", "alone_mbit");
  const auto neighbour = cost_pct(cell, "neighbour_mb_per_s", "neighbour_alone_mb_per_s");
  if (!traffic) return "";
  const auto effect = [](std::string_view who, std::string_view whom, double cost) {
    return cost > -0.5 ? fmt::format("{} costs {} {}", who, whom, percent(cost))
                       : fmt::format("{} speeds {} up by {}", who, whom, percent(-cost));
  };
  return joined({effect("the neighbour", "the traffic", *traffic),
                 neighbour ? effect("the traffic", "it", *neighbour) : ""},
                ", and ");
}

std::vector<Passage> write_verdict(const Analysis& analysis) {
  const bool chips = std::ranges::all_of(analysis.adapters, [](const Pair& pair) {
    return pair.cell->device != pair.reference->device && !pair.cell->driver.empty();
  });
  std::vector<Passage> verdict{
      {"Driver against driver", judge_drivers(analysis)},
      {"What limits the rate", name_limits(analysis)},
      {"Beside a neighbour", judge_neighbours(analysis)},
      {"Sweeps", judge_sweeps(analysis)},
      {chips ? "Chip against chip" : "Result against result", judge_adapters(analysis)},
      {analysis.regressions.empty() ? "Against the baseline" : "Regressions",
       judge_against_baseline(analysis)}};
  std::erase_if(verdict, [](const Passage& passage) { return passage.sentences.empty(); });
  return verdict;
}

}  // namespace usbeth::report
