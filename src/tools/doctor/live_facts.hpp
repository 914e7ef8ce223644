#pragma once

#include "doctor/finding.hpp"

namespace usbeth::doctor {

// What `usbeth doctor` cannot read from a file. Takes half a second, changes nothing, and leaves
// out what this user may not see.
LiveFacts gather_live_facts();

}  // namespace usbeth::doctor
