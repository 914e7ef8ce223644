#pragma once

#include <string>

#include "trace/summary.hpp"

namespace usbeth::trace {

// For a terminal of 80 columns.
std::string format_table(const Summary& summary);
std::string format_json(const Summary& summary);

}  // namespace usbeth::trace
