#include "search/space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "report/commands.hpp"
#include "report/wording.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::search {
namespace {

constexpr auto all_goals = std::to_array<Goal>({
    {"throughput", "tcp-duplex", "total_mbit"},
    {"delay", "rtt-load", "rtt_p99_ms"},
    {"cpu", "tcp-duplex", "cores_per_gbit"},
});

// The rig chooses the adapter and how to take it.
constexpr std::array takeover_options{"chip",   "usb-id", "port", "tap",
                                      "uplink", "force",  "wait", "early"};
// Whoever gave one of these had another reason than speed, so every candidate keeps it.
constexpr std::array needed_options{"speed", "duplex",   "eee",         "no-flow-control",
                                    "mac",   "firmware", "legacy-mode", "no-checksum-offload"};

std::string cpu_list(const std::vector<unsigned>& cpus) {
  const bool run = cpus.size() > 1 && cpus.back() - cpus.front() + 1 == cpus.size();
  return run ? fmt::format("{}-{}", cpus.front(), cpus.back())
             : fmt::to_string(fmt::join(cpus, ","));
}

void add_dimension(Space& space, const char* driver, const char* setting, const Strings& values) {
  Strings distinct;
  for (const auto& value : values) {
    if (std::ranges::count(distinct, value) == 0) distinct.push_back(value);
  }
  space.dimensions.push_back({driver, setting, distinct});
}

void add_placement(Space& space, const std::vector<host::Core>& cores,
                   const std::vector<unsigned>& interrupt_cpus, bool movable) {
  std::vector<unsigned> all, others, big_others;
  for (const host::Core& core : cores) {
    all.push_back(core.cpu);
    if (std::ranges::count(interrupt_cpus, core.cpu) != 0) continue;
    others.push_back(core.cpu);
    if (core.kind != host::CoreKind::little) big_others.push_back(core.cpu);
  }
  if (others.empty()) return;
  if (big_others.empty()) big_others = others;
  const std::string last = std::to_string(big_others.back());
  add_dimension(space, "usbeth", "cpu", {cpu_list(all), std::to_string(big_others.front())});
  add_dimension(space, "usbeth", "rps-cpus", {cpu_list(others), cpu_list(all)});
  add_dimension(space, "kernel", "rps-cpus", {cpu_list(others), cpu_list(all), "none"});
  if (movable) add_dimension(space, "kernel", "irq-cpu", {last});
  add_dimension(space, "kernel-tuned", "rps-cpus", {cpu_list(all), last, "none"});
}

}  // namespace

std::span<const Goal> goals() { return all_goals; }

std::string Candidate::settings_text() const {
  return report::joined(report::words_of(settings, ""), " ");
}

std::string Candidate::name() const { return report::joined({driver, settings_text()}, " "); }

Candidate usbeth_with(const std::string& options) {
  Candidate candidate{"usbeth"};
  std::string* value = nullptr;
  for (const std::string& word : host::split_words(options)) {
    if (word.starts_with("--")) {
      const std::size_t equals = std::min(word.find('='), word.size());
      value = &candidate.settings[word.substr(2, equals - 2)];
      value->clear();
      if (equals != word.size()) *std::exchange(value, nullptr) = word.substr(equals + 1);
    } else if (value != nullptr) {
      *std::exchange(value, nullptr) = word;
    } else {
      throw UsageError(fmt::format("--current takes usbeth's options, such as '--cpu 2', not '{}'",
                                   printable(word)));
    }
  }
  for (const char* name : takeover_options) candidate.settings.erase(name);
  for (const std::string name : {"no-adopt", "no-carry-back"}) {
    if (candidate.settings.erase(name) != 0) candidate.takeover_flags.push_back("--" + name);
  }
  return candidate;
}

Space make_space(const Goal& goal, const Candidate& current, const std::vector<host::Core>& cores,
                 const std::vector<unsigned>& interrupt_cpus, bool movable) {
  Candidate usbeth{"usbeth"};
  for (const char* name : needed_options) {
    if (current.settings.contains(name)) usbeth.settings[name] = current.settings.at(name);
  }
  Space space{current, {{"kernel"}, {"kernel-tuned"}, usbeth}};
  const bool for_delay = goal.name == "delay";
  if (for_delay) {
    for (const char* driver : {"kernel", "kernel-tuned"}) {
      add_dimension(space, driver, "qdisc", {"fq_codel", "cake"});
    }
    add_dimension(space, "usbeth", "busy-poll", {""});
  }
  add_placement(space, cores, interrupt_cpus, movable);
  // Less gathering shortens the delay, and more saves work.
  add_dimension(space, "usbeth", "batch-time", {"0", for_delay ? "50" : "800"});
  add_dimension(space, "usbeth", "rx-timer", {for_delay ? "15" : "500", "100"});
  add_dimension(space, "usbeth", "buffers", {"mapped", "staged"});
  add_dimension(space, "usbeth", "rx-urbs", {"8", "64"});
  add_dimension(space, "usbeth", "tx-urbs", {"4", "32"});
  add_dimension(space, "usbeth", "rx-urb-size", {"16384"});
  add_dimension(space, "usbeth", "tx-urb-size", {"16384"});
  return space;
}

}  // namespace usbeth::search
