// Journals as files, and the two kinds of file that release 0.1.0 kept in their place.
#pragma once

#include <optional>
#include <string>

#include "undo/journal.hpp"

namespace usbeth::undo {

// This user's: /run/usbeth, or usbeth in $XDG_RUNTIME_DIR. Empty if that is not set.
std::string runtime_folder(const host::SystemFiles& files);
// Starts the names of this network namespace's journals.
std::string namespace_prefix();

std::string encode(std::vector<Entry> entries);

// These give nothing for a file that is damaged.
std::optional<std::vector<Entry>> decode(const std::string& text);
std::optional<std::vector<Change>> decode_old_adapter_record(const std::string& text);
std::optional<std::vector<Change>> decode_old_tap_record(const std::string& text);
std::optional<std::vector<Change>> decode_old_settings(const std::string& text);

void report_damage(Report& report, const std::string& path);

// Turns the abandoned files of release 0.1.0 into journals.
void convert_old_files(Report& report, const NameFilter& wanted, const host::SystemFiles& files);

}  // namespace usbeth::undo
