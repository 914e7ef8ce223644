// What a trace and its undoing must agree on.
#pragma once

#include <string>

#include "undo/changes.hpp"

namespace usbeth::undo {

// Probes belong to the whole machine and not to an instance. Those in this group are removed with
// it.
std::string probe_group(const TraceInstance& instance);

}  // namespace usbeth::undo
