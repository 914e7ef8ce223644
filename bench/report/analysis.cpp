#include "report/analysis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/groups.hpp"
#include "result/file.hpp"
#include "usbeth/error.hpp"

namespace usbeth::report {
namespace {

bool is_emulated(const Input& input) {
  return input.result.emulated || input.result.instructions_counted || !input.result.board.empty();
}

std::string label_boards(std::span<const Input> inputs) {
  Strings boards;
  for (const Input& input : inputs) {
    const std::string board = plain(board_of(input.result));
    if (!board.empty() && std::ranges::count(boards, board) == 0) boards.push_back(board);
  }
  return boards.empty() ? "" : fmt::format("The board is a model: {}.", listed(boards));
}

Strings list_failures(const std::vector<Cell>& cells) {
  Groups<Strings, Groups<std::string, std::size_t>> causes;
  for (const Cell& cell : cells) {
    for (const Sample& sample : cell.bad) {
      ++causes[{cell.who(), std::string(result::status_name(sample.run->status)),
                sample.run->reason}][cell.test()];
    }
  }
  Strings sentences;
  for (const auto& [cause, tests] : causes) {
    Strings names;
    for (const auto& [test, runs] : tests)
      names.push_back(runs > 1 ? fmt::format("{} ({} runs)", test, runs) : test);
    sentences.push_back(joined({cause[0], listed(names) + " " + cause[1], cause[2]}, ": "));
  }
  return sentences;
}

std::string default_title(std::span<const Input> inputs, const Ranking& ranking) {
  Groups<std::string, bool> labels;
  for (const Input& input : inputs) labels[input.result.label];
  std::string topic = joined(labels.keys(), ", ");
  if (topic.empty() && ranking.is_contest()) {
    Strings subjects;
    for (const RankedAdapter& adapter : ranking.adapters) subjects.push_back(adapter.subject);
    topic = listed(subjects);
  }
  return joined({"usbeth report", topic}, ": ");
}

// The pairs are in the order of their cells.
const Pair* pair_of(const Cell& cell, const std::vector<Pair>& pairs) {
  const auto found = std::ranges::lower_bound(pairs, &cell, {}, &Pair::cell);
  return found != pairs.end() && found->cell == &cell ? &*found : nullptr;
}

}  // namespace

std::string label_emulation(std::span<const Input> inputs) {
  if (std::ranges::none_of(inputs, is_emulated)) return "";
  const bool mixed = !std::ranges::all_of(inputs, is_emulated);
  const bool counted = std::ranges::any_of(
      inputs, [](const Input& input) { return input.result.instructions_counted; });
  return joined(
      {mixed ? "Partly emulated: the figures so marked come from emulated adapters, and do not "
               "predict hardware."
             : "Emulated: these figures come from emulated adapters, and do not predict hardware.",
       label_boards(inputs),
       counted ? "Where instructions were counted, rates and times mean nothing and are left out."
               : ""},
      " ");
}

Analysis::Analysis(std::span<const Input> results, const Options& options)
    : inputs(results),
      cells(pool(results)),
      reference(options.references, cells),
      drivers(pair_drivers(cells, reference)),
      adapters(pair_adapters(cells, reference)),
      points(pair_points(cells)),
      ranking(rank(cells, points, reference)),
      title(options.title.empty() ? default_title(results, ranking) : options.title),
      emulation(label_emulation(results)),
      all_emulated(std::ranges::all_of(results, is_emulated)),
      failures(list_failures(cells)) {
  if (options.baseline) {
    baseline_cells = pool({&*options.baseline, 1});
    baseline = pair_with_baseline(cells, baseline_cells);
    changes = find_changes(baseline, options.tolerance_pct);
    if (changes.empty()) {
      throw Error(fmt::format(
          "{}: the baseline has no good run with the same chip, driver and workload as a measured "
          "one; repeat its command{}",
          options.baseline->name, failures.empty() ? "" : " (" + plain(failures.front()) + ")"));
    }
    unchecked = find_unchecked(cells, baseline_cells, baseline);
    for (const Change& change : changes) {
      if (change.regression) regressions.push_back(change.sentence());
    }
  }
  warnings = write_warnings(*this);
  verdict = write_verdict(*this);
  answer = write_answer(*this);
  method = describe_method(cells);
}

const Pair* Analysis::driver_pair(const Cell& cell) const { return pair_of(cell, drivers); }

bool Analysis::departs_from_default(const Cell& cell) const {
  const Pair* pair = pair_of(cell, points);
  return pair != nullptr && pair->against_default();
}

}  // namespace usbeth::report
