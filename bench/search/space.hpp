// The set-ups that a search can choose from, and what it judges them by.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/cpus.hpp"
#include "result/result.hpp"
#include "rig/options.hpp"

namespace usbeth::search {

struct Goal {
  std::string_view name;
  std::string_view workload;  // unless the user names another
  std::string_view metric;
};

std::span<const Goal> goals();

// It runs beside the goal's, to show what a set-up costs traffic that waits for answers.
inline constexpr std::string_view closed_loop_workload = "echo";

struct Candidate {
  std::string driver;         // as `bench --driver` names it
  result::Settings settings;  // as `bench --set` does; a flag has no value
  Strings takeover_flags;     // the user's, to pass on; the rig has no use for them

  bool operator==(const Candidate& other) const {
    return driver == other.driver && settings == other.settings;
  }
  // "cpu=1 rx-urbs=64"
  std::string settings_text() const;
  // "usbeth cpu=1 rx-urbs=64"
  std::string name() const;
};

// One setting, with the values to try besides its default.
struct Dimension {
  std::string driver;
  std::string setting;
  Strings values;
};

struct Space {
  Candidate current;
  std::vector<Candidate> seeds;       // each driver with its defaults, the least change first
  std::vector<Dimension> dimensions;  // those that tend to matter most come first
};

// From a command line such as "--chip r8153 --cpu 2". Throws UsageError.
Candidate usbeth_with(const std::string& options);

// `interrupt_cpus` are where the controller's interrupts land, and `movable` is whether they may
// land elsewhere.
Space make_space(const Goal& goal, const Candidate& current, const std::vector<host::Core>& cores,
                 const std::vector<unsigned>& interrupt_cpus, bool movable);

}  // namespace usbeth::search
