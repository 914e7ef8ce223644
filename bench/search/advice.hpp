// What a search found, and the commands that make it permanent.
#pragma once

#include <string>

#include "search/search.hpp"

namespace usbeth::search {

// Where the advice is to be followed.
struct Site {
  std::string interface;
  std::string usb_port;
  rig::Argv consent_flags;
  std::string emulation;  // a sentence that marks emulated figures, or nothing
  bool early = false;     // the machine starts usbeth-early@ for it
};

// To go from `current` to `wanted`, now and at each boot.
Strings commands_for(const Candidate& wanted, const Candidate& current, const Site& site);

// To open a report.
Strings advice_of(const Outcome& outcome, const Goal& goal, const Site& site);
std::string format_text(const Outcome& outcome, const Goal& goal, const Site& site);
std::string format_json(const Outcome& outcome, const Goal& goal, const Site& site);

}  // namespace usbeth::search
