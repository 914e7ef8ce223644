// The little that the rig reads from other programs' text.
#pragma once

#include <string>
#include <string_view>

#include "base/strings.hpp"

namespace usbeth::rig {

// Unlike host::split, it keeps empty parts and spaces.
Strings split(std::string_view text, char separator);
// The word that lies `offset` words from the first `key`; empty if there is none.
std::string word_near(std::string_view text, std::string_view key, int offset = 1);

// Such as "45 s", "2 min 10 s" or "3 h 5 min".
std::string describe_seconds(double seconds);

}  // namespace usbeth::rig
