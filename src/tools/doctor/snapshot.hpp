// A copy of the files that an examination read, from which it can be repeated elsewhere.
#pragma once

#include <string>

#include "doctor/finding.hpp"

namespace usbeth::doctor {

// `folder` must be new or empty. Serial numbers are left out. Throws Error.
void save_snapshot(const std::string& folder, const host::SystemFiles& files,
                   const host::SystemFiles::Uses& uses, const LiveFacts& live);

// Empty for a copy that somebody made by hand.
LiveFacts load_live_facts(const host::SystemFiles& snapshot);

}  // namespace usbeth::doctor
