// What "tuned" means, for `usbeth tune` and for the benchmark's `kernel-tuned`: which of the
// changes in tuning.hpp to make, and with which cores.
#pragma once

#include <array>
#include <set>

#include "observe/target.hpp"
#include "tune/tuning.hpp"

namespace usbeth::tune {

inline constexpr std::array<std::string_view, 7> tuning_steps{"irq",   "napi", "rps", "xps",
                                                              "qdisc", "ncm",  "cpu"};

struct TuneOptions {
  std::set<std::string> skipped;  // of tuning_steps
  std::optional<unsigned> irq_cpu;
  std::optional<std::vector<unsigned>> rps_cpus;  // by default, those that are free
  std::string qdisc;                              // by default a fair one, unless it has one
  std::string governor = "performance";
  std::optional<std::uint64_t> khz;  // a fixed clock in place of the governor; 0 is the highest
  bool may_interrupt_uplink = false;
};

struct TuningStep {
  std::string_view name;
  Outcome outcome;
  bool changed = false;
};

// Goes on after a refusal.
std::vector<TuningStep> tune(undo::Journal& journal, const std::vector<observe::Target>& targets,
                             const TuneOptions& options = {});

}  // namespace usbeth::tune
