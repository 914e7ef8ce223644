// `usbeth doctor`: what a machine's files say about why an adapter is slow.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "host/system_files.hpp"
#include "usbeth/chip_family.hpp"

namespace usbeth::doctor {

enum class Level { ok, note, problem };

constexpr std::string_view name_of(Level level) {
  if (level == Level::ok) return "ok";
  return level == Level::note ? "note" : "problem";
}

// Either part may be empty. The words lead up to the command.
struct Fix {
  std::string words;
  std::string command;  // for a shell

  std::string text() const {
    return words + (words.empty() || command.empty() ? "" : ": ") + command;
  }
};

struct Finding {
  std::string subject;  // such as "eth1 (port 2-1)", "interrupt 46" or "machine"
  std::string topic;    // a fixed word, for scripts
  Level level = Level::ok;
  std::string fact;
  std::string effect;  // these two are empty if it is ok
  Fix fix;
  std::string_view limit;  // with the topic "limit", its kind; see observe::Limit
};

// Facts that are in no file, by names such as "2-1.chip"; see gathering.hpp.
using LiveFacts = std::map<std::string, std::string>;

// Says what it can, however many files are missing or damaged.
std::vector<Finding> examine(const host::SystemFiles& files, const LiveFacts& live,
                             std::span<const ChipFamily> families);

// The finding that best explains a slow adapter, or else why none can be named. It may be null.
const Finding* likeliest_cause(const std::vector<Finding>& findings);
// Whether it is the latter: doctor lacks what it needs.
bool hides_causes(const Finding& finding);

}  // namespace usbeth::doctor
