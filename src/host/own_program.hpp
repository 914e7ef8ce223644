// Where the running usbeth is, for whatever must start it again.
#pragma once

#include <filesystem>
#include <optional>

namespace usbeth::host {

// The folder of the unpacked archive that it runs from, if it does. There /proc/self/exe is only
// the C library's loader; packaging/archive/launcher.cpp has the layout.
std::optional<std::filesystem::path> own_archive();

// The file to run.
std::filesystem::path own_program();

}  // namespace usbeth::host
