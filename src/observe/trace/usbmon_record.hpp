// usbmon's binary record, as in its ring and in pcap files (Documentation/usb/usbmon.rst).
#pragma once

#include "trace/event.hpp"
#include "usbeth/bytes.hpp"

namespace usbeth::trace {

// In this machine's byte order. Empty if it is too short, or is no event.
std::optional<UrbEvent> parse_usbmon_record(Bytes record);

}  // namespace usbeth::trace
