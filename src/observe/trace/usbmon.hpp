// usbmon's two formats (Documentation/usb/usbmon.rst).
#pragma once

#include <cstdio>

#include "trace/summary.hpp"
#include "usbeth/bytes.hpp"

namespace usbeth::trace {

// As in its ring and in pcap files, in this machine's byte order. Empty if it is too short, or is
// no event.
std::optional<UrbEvent> parse_usbmon_record(Bytes record);

// What `cat /sys/kernel/debug/usb/usbmon/0u` prints, the older `1t`, or the program usbmon(8).
// Throws Error if it has no event.
Summary read_usbmon_text(std::FILE* file);

}  // namespace usbeth::trace
