#pragma once

#include <string>
#include <vector>

#include "report/cells.hpp"

namespace usbeth::report {

// The compared cells that should agree on a fact: all, those of one chip, those of one chip and
// driver, all that run one workload, or none.
enum class Scope { all, same_chip, same_driver, workload, none };

struct Fact {
  std::string name;
  std::string value;
  Scope scope = Scope::all;
};

// What is known of the machine, adapter and driver that a run had.
std::vector<Fact> facts_of(const Sample& sample);

}  // namespace usbeth::report
