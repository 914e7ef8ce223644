#pragma once

#include "observe/limit.hpp"
#include "report/cells.hpp"

namespace usbeth::report {

using Bottleneck = observe::Limit;
using observe::fills_wire;

// What kept the cell's rate from being higher.
Bottleneck find_bottleneck(const Cell& cell);

// Whether the clock was cut in most runs, as far as the samples show.
bool ran_hot(const Cell& cell);

}  // namespace usbeth::report
