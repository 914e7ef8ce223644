#pragma once

#include <string>
#include <string_view>

#include "report/cells.hpp"

namespace usbeth::report {

struct Bottleneck {
  std::string_view kind;  // "wire", "interrupt-core", ...; empty if the data cannot tell
  std::string words;      // "the interrupt's core, CPU0, is full"
};

// What kept the cell's rate from being higher.
Bottleneck find_bottleneck(const Cell& cell);

// `ceiling_pct` is one direction's share of what the link can carry.
bool fills_wire(double ceiling_pct);

// Whether the clock was cut in most runs, as far as the samples show.
bool ran_hot(const Cell& cell);

}  // namespace usbeth::report
