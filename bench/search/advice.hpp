// What a search found, and the commands that make it permanent.
#pragma once

#include <string>

#include "report/commands.hpp"
#include "search/search.hpp"

namespace usbeth::search {

// Where the advice is to be followed.
struct Site {
  report::Site adapter;
  std::string emulation;  // a sentence that marks emulated figures, or nothing
  bool early = false;     // the machine starts usbeth-early@ for it
  std::string kernel_driver;
};

// These two are for the result.
result::Conclusion conclusion_of(const Outcome& outcome, const Goal& goal, const Site& site);
Strings advice_of(const Outcome& outcome, const Goal& goal, const Site& site);
std::string format_text(const Outcome& outcome, const Goal& goal, const Site& site);
std::string format_json(const Outcome& outcome, const Goal& goal, const Site& site);

}  // namespace usbeth::search
