#pragma once

#include <string>
#include <vector>

#include "base/strings.hpp"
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

const result::DriverSetup* driver_setup_of(const Sample& sample);

// Of a test that was read from iperf3's own output; otherwise empty.
std::string server_of(const Sample& sample);

// What is known of the machine, adapter and driver that a run had.
std::vector<Fact> facts_of(const Sample& sample);

// What moved packet work off the interrupt's core, such as "threaded NAPI": on the machine as it
// was, and if wanted by the run's own settings too.
Strings steering_of(const Sample& sample, bool with_own = true);

}  // namespace usbeth::report
