// What `cat /sys/kernel/debug/usb/usbmon/0u` prints, or the older `1t`.
#pragma once

#include <cstdio>

#include "trace/summary.hpp"

namespace usbeth::trace {

// Throws Error if it has no event.
Summary read_usbmon_text(std::FILE* file);

}  // namespace usbeth::trace
