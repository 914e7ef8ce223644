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

struct Finding {
  std::string subject;  // such as "eth1 (port 2-1)", "interrupt 46" or "machine"
  std::string topic;    // a fixed word, for scripts
  Level level = Level::ok;
  std::string fact;
  std::string effect;  // these two are empty if it is ok
  std::string fix;
};

// Facts that are in no file, by names such as "2-1.chip"; see live_facts.cpp.
using LiveFacts = std::map<std::string, std::string>;

// Says what it can, however many files are missing or damaged.
std::vector<Finding> examine(const host::SystemFiles& files, const LiveFacts& live,
                             std::span<const ChipFamily> families);

}  // namespace usbeth::doctor
