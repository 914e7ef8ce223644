// Writes a file of an interface that must be down meanwhile. Private to this folder.
#pragma once

#include <string>
#include <string_view>

namespace usbeth::undo {

// When this is set, cdc_ncm cancels its receive URBs while usbnet submits new ones. On an interface
// that is up, that can go on for ever, and hang the core.
inline constexpr std::string_view ncm_receive_size = "cdc_ncm/rx_max";

// `file` is in /sys/class/net/NAME/. An interface that is up goes down for a moment, and gets back
// what the kernel deletes then. Throws Error.
void write_while_down(const std::string& interface, std::string_view file,
                      const std::string& value);

}  // namespace usbeth::undo
