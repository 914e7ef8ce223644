// Journals as files.
#pragma once

#include <optional>
#include <string>

#include "undo/journal.hpp"

namespace usbeth::undo {

// This user's: /run/usbeth, or usbeth in $XDG_RUNTIME_DIR. Empty if that is not set.
std::string runtime_folder(const host::SystemFiles& files);
// Starts the names of this network namespace's journals.
std::string namespace_prefix();

std::string encode(const std::vector<Entry>& entries);
// Nothing for a file that is damaged, or from another version of usbeth.
std::optional<std::vector<Entry>> decode(std::string_view text);
// The version that wrote it, if that is not this one.
std::string other_version_of(std::string_view text);
// A whole file, given what follows its first line.
std::string with_heading(std::string_view body);

}  // namespace usbeth::undo
