// Saved captures: pcap, pcapng or usbmon text, told apart by their content.
#pragma once

#include <string>

#include "trace/summary.hpp"

namespace usbeth::trace {

// "-" is standard input. A file that is damaged after some events gives those, with
// Summary::damage set. Anything else that is wrong throws Error, which names the file.
Summary read_capture(const std::string& path);

}  // namespace usbeth::trace
