// What the parts of gather_live_facts() share. The facts' names are a saved format: later releases
// must read today's snapshots.
#pragma once

#include <unistd.h>

#include "doctor/finding.hpp"
#include "observe/target.hpp"

namespace usbeth::doctor {

inline const char* yes_or_no(bool yes) { return yes ? "yes" : "no"; }
inline bool may_open(const std::string& path) { return ::access(path.c_str(), R_OK | W_OK) == 0; }

// Notes facts under a prefix, and leaves out the empty ones.
struct Notes {
  LiveFacts& live;
  std::string prefix;

  void operator()(const char* name, const std::string& value) const {
    if (!value.empty()) live[prefix + name] = value;
  }
  void operator()(const char* name, std::uint64_t count) const {
    (*this)(name, std::to_string(count));
  }
};

void gather_chips(LiveFacts& live);
void gather_interface(LiveFacts& live, const observe::Target& target);

}  // namespace usbeth::doctor
