#include "report/cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "report/drivers.hpp"
#include "report/setup.hpp"
#include "report/wording.hpp"
#include "result/file.hpp"
#include "result/metrics.hpp"

namespace usbeth::report {
namespace {

using result::Status;
using Key = std::vector<std::string>;

result::Settings parameters_of(const result::Run& run) {
  result::Settings parameters = run.workload.parameters;
  if (run.workload.streams) parameters["streams"] = std::to_string(*run.workload.streams);
  if (run.workload.payload_bytes)
    parameters["payload"] = std::to_string(*run.workload.payload_bytes);
  if (run.workload.ipv6) parameters["ip"] = "6";
  if (run.sweep) parameters.erase(run.sweep->parameter);
  parameters.erase("server");  // it tells subjects apart, and not tests
  return parameters;
}

std::string device_of(const result::Result& result, const std::string& name) {
  const result::AdapterSetup* adapter = result::find_adapter(result, name);
  if (adapter == nullptr || adapter->chip.empty()) return name;
  const std::string chip = result::chip_name(*adapter);
  const bool twin = std::ranges::count(result.adapters, chip, result::chip_name) > 1;
  return twin ? fmt::format("{} ({})", chip, name) : chip;
}

// A file is named without its folder, unless two would then read the same.
std::vector<std::string> source_names(std::span<const Input> inputs) {
  std::map<std::string, std::set<std::string>> paths;
  const auto file = [](const Input& input) {
    return std::filesystem::path(input.name).filename().string();
  };
  for (const Input& input : inputs) paths[file(input)].insert(input.name);
  std::vector<std::string> names;
  for (const Input& input : inputs) {
    names.push_back(!input.result.label.empty()     ? input.result.label
                    : paths[file(input)].size() > 1 ? input.name
                                                    : file(input));
  }
  return names;
}

std::string module_of(const Sample& sample) {
  const result::AdapterSetup* adapter = result::find_adapter(*sample.result, sample.run->adapter);
  return adapter != nullptr ? adapter->kernel_driver : "";
}

// `kernel` and `r8152` may both have been measured.
void tell_labels_apart(std::vector<Cell>& cells) {
  std::map<Key, std::set<std::string>> drivers;
  for (const Cell& cell : cells) drivers[{cell.subject, cell.label}].insert(cell.driver);
  for (Cell& cell : cells) {
    if (cell.driver.starts_with("kernel") && drivers.at({cell.subject, cell.label}).size() > 1)
      cell.label += fmt::format(" as {}", cell.driver);
  }
}

Cell start_cell(std::string source, const Sample& sample) {
  const result::Run& run = *sample.run;
  Cell cell{.source = std::move(source),
            .device = device_of(*sample.result, run.adapter),
            .driver = run.driver,
            .role = role_of(run.driver, module_of(sample)),
            .label = real_name(run.driver, module_of(sample)),
            .series = run.workload.name,
            .sweep = run.sweep,
            .first = sample};
  // A sweep of the steering has its own column.
  cell.was_tuned = cell.role == "kernel" && !steering_of(sample, !run.sweep).empty();
  if (cell.was_tuned) cell.label += " (tuned)";
  for (const auto& [name, value] : parameters_of(run))
    cell.series += fmt::format(" {}={}", name, value);
  // Plain iperf3 tests with one --title are repeats, whichever files they are in.
  if (sample.result->adapters.empty() && sample.result->label.empty() && !cell.device.empty())
    cell.source = cell.device;
  return cell;
}

// Runs with one label are no repeats if they went to different servers of plain iperf3, or if the
// adapter had different drivers of its own. But they can be compared.
class SourceSplitter {
 public:
  void add(const Cell& cell) { marks_[group_of(cell)].insert(mark_of(cell)); }

  void tell_apart(Cell& cell) const {
    const std::string mark = mark_of(cell);
    const auto& all = marks_.at(group_of(cell));
    if (mark.empty() || all.size() - all.count("") < 2) return;
    const bool by_title = cell.device == cell.source;
    cell.source += mark;
    if (by_title) cell.device = cell.source;
  }

 private:
  static Key group_of(const Cell& cell) {
    return {cell.source, cell.adapter() != nullptr ? cell.device : ""};
  }

  static std::string mark_of(const Cell& cell) {
    const std::string server = server_of(cell.first), module = module_of(cell.first);
    if (!server.empty()) return " to " + server;
    return module.empty() ? "" : fmt::format(" (found on {})", module);
  }

  std::map<Key, std::set<std::string>> marks_;
};

std::string kind_of(const result::Result& result) {
  if (!result.board.empty()) return "model of " + board_of(result);
  return result.instructions_counted ? "counted" : result.emulated ? "emulated" : "";
}

// `named` are the sources whose label the user wants to see.
void name_subjects(std::vector<Cell>& cells, const std::set<std::string>& named) {
  std::map<std::string, std::set<std::string>> sources_of_device;
  std::set<std::string> kinds;
  for (const Cell& cell : cells) {
    sources_of_device[cell.device].insert(cell.source);
    kinds.insert(kind_of(*cell.first.result));
  }
  for (Cell& cell : cells) {
    if (cell.device.empty() || cell.source == cell.device) {
      cell.subject = cell.source;
    } else if (named.contains(cell.source)) {
      cell.subject = fmt::format("{} ({})", cell.source, cell.device);
    } else if (sources_of_device[cell.device].size() > 1) {
      cell.subject = fmt::format("{} in {}", cell.device, cell.source);
    } else {
      cell.subject = cell.device;
    }
    const std::string kind = kind_of(*cell.first.result);
    if (kinds.size() > 1 && !kind.empty()) cell.subject += fmt::format(" ({})", kind);
  }
}

void name_workloads(std::vector<Cell>& cells) {
  std::map<Key, std::size_t> uses;
  const auto family = [](const Cell& cell) {
    return cell.first.run->workload.name + '\n' + (cell.sweep ? cell.sweep->parameter : "");
  };
  for (const Cell& cell : cells) {
    ++uses[{family(cell)}];
    for (const auto& [name, value] : parameters_of(*cell.first.run))
      ++uses[{family(cell), name, value}];
  }
  for (Cell& cell : cells) {
    cell.workload = cell.first.run->workload.name;
    for (const auto& [name, value] : parameters_of(*cell.first.run)) {
      if (uses[{family(cell), name, value}] != uses[{family(cell)}])
        cell.workload += fmt::format(" {}={}", name, value);
    }
  }
}

void summarise_metrics(Cell& cell) {
  std::map<std::string, std::vector<double>> values;
  for (const auto* samples : {&cell.good, &cell.traced}) {
    for (const Sample& sample : *samples) {
      for (const auto& [name, value] : result::derive_metrics(*sample.result, *sample.run))
        values[name].push_back(value);
    }
  }
  for (auto& [name, list] : values) cell.metrics.emplace(name, summarise(std::move(list)));
}

}  // namespace

std::string board_of(const result::Result& result) {
  std::optional<double> mhz;
  for (const result::Core& core : result.machine.cores) mhz = std::max(mhz, core.max_mhz);
  if (result.board.empty() || !mhz) return result.board;
  return fmt::format("{} at {:.0f} MHz", result.board, *mhz);
}

const Summary* Cell::find(std::string_view metric) const {
  const auto found = metrics.find(metric);
  return found == metrics.end() ? nullptr : &found->second;
}

std::optional<double> Cell::median(std::string_view metric) const {
  const Summary* summary = find(metric);
  return summary != nullptr ? std::optional(summary->median) : std::nullopt;
}

std::string_view Cell::headline() const {
  if (counted()) return "instructions_per_byte";
  if (find("requests_per_s") != nullptr) return "requests_per_s";
  if (find("rtt_p99_ms") != nullptr) return "rtt_p99_ms";
  // For so few bytes the work is all in their number.
  constexpr unsigned small_frame = 256;
  const bool small = first.run->workload.payload_bytes.value_or(small_frame) < small_frame;
  return small && find("packets_per_s") != nullptr ? "packets_per_s" : "total_mbit";
}

std::optional<double> Cell::shown(std::string_view metric) const {
  if (metric != "total_mbit" || find(metric) == nullptr) return median(metric);
  return median("tx_mbit").value_or(0) + median("rx_mbit").value_or(0);
}

result::Settings Cell::settings() const {
  result::Settings all = parameters_of(*first.run);
  if (sweep) all[sweep->parameter] = sweep->value;
  return all;
}

std::vector<unsigned> Cell::cpus() const {
  std::vector<unsigned> numbers;
  if (!first.run->window) return numbers;
  for (const result::CpuTime& core : first.run->window->cpus) numbers.push_back(core.cpu);
  return numbers;
}

std::vector<std::pair<std::string, double>> Cell::processes_on(unsigned cpu) const {
  std::map<std::string, double> shares;
  for (const Sample& sample : good) {
    if (!sample.run->window || counted()) continue;
    const auto& cores = sample.run->window->cpus;
    const auto core = std::ranges::find(cores, cpu, &result::CpuTime::cpu);
    if (core == cores.end()) continue;
    double all = 0;
    for (const auto& [name, seconds] : core->processes) all += seconds;
    // A thread that moved here brings the time that it spent elsewhere.
    const double fit = all > core->busy_seconds ? core->busy_seconds / all : 1;
    for (const auto& [name, seconds] : core->processes) {
      shares[name] += quotient(100 * fit * seconds, core->total_seconds).value_or(0) /
                      static_cast<double>(good.size());
    }
  }
  std::vector<std::pair<std::string, double>> ranked(shares.begin(), shares.end());
  std::ranges::sort(ranked, {},
                    [](const auto& each) { return std::pair(-each.second, each.first); });
  return ranked;
}

const result::InterruptTrace* Cell::interrupts() const {
  if (traced.empty()) return nullptr;
  const auto& trace = traced.front().run->trace;
  return trace && trace->interrupts ? &*trace->interrupts : nullptr;
}

std::string_view Cell::status() const {
  Status status = good.empty() && !bad.empty() ? Status::skipped : Status::ok;
  for (const Sample& sample : bad) {
    if (status != Status::ok && status != Status::failed && sample.run->status != Status::skipped)
      status = sample.run->status;
  }
  return result::status_name(status);
}

std::string Cell::point() const { return sweep ? sweep->parameter + "=" + sweep->value : ""; }
std::string Cell::test() const { return joined({workload, point()}, " "); }
std::string Cell::who() const { return joined({subject, label}, ", "); }
const result::AdapterSetup* Cell::adapter() const {
  return result::find_adapter(*first.result, first.run->adapter);
}

std::vector<Cell> pool(std::span<const Input> inputs) {
  const std::vector<std::string> sources = source_names(inputs);
  // Numbers keys in the order in which they are first seen.
  std::map<Key, std::size_t> ranks;
  const auto rank = [&](const Key& key) { return ranks.emplace(key, ranks.size()).first->second; };
  std::map<std::array<std::size_t, 4>, Cell> ordered;
  std::set<Key> tests;
  std::set<std::string> named;
  SourceSplitter splitter;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const result::Result& result = inputs[i].result;
    for (const result::Run& run : result.runs)
      splitter.add(start_cell(sources[i], {&result, &run}));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const result::Result& result = inputs[i].result;
    if (inputs[i].label_is_name) named.insert(sources[i]);
    for (const result::Run& run : result.runs) {
      const Sample sample{&result, &run};
      Cell fresh = start_cell(sources[i], sample);
      splitter.tell_apart(fresh);
      // iperf3 may print one test twice, and both ends print it.
      const Key test{fresh.source, run.cookie, std::string(result::status_name(run.status))};
      if (!run.cookie.empty() && !tests.insert(test).second) continue;
      const std::array place{rank({"series", fresh.series}),
                             rank({"point", fresh.series, fresh.point()}),
                             rank({"subject", fresh.source, fresh.device, kind_of(result)}),
                             rank({"driver", run.driver})};
      Cell& cell = ordered.try_emplace(place, std::move(fresh)).first->second;
      (run.status != Status::ok ? cell.bad : run.trace ? cell.traced : cell.good).push_back(sample);
      if (cell.good.size() == 1) cell.first = cell.good.front();
    }
  }
  std::vector<Cell> cells;
  cells.reserve(ordered.size());
  for (auto& [place, cell] : ordered) summarise_metrics(cells.emplace_back(std::move(cell)));
  name_subjects(cells, named);
  tell_labels_apart(cells);
  name_workloads(cells);
  return cells;
}

}  // namespace usbeth::report
