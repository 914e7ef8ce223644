// Text as a terminal lays it out, where a character takes 0, 1 or 2 columns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace usbeth {

// `text` must be well-formed UTF-8.
std::size_t width_of(std::string_view text);

// Breaks at spaces, and inside a word only if that is wider than a line. At least one line.
std::vector<std::string> wrap(std::string_view text, std::size_t columns);

}  // namespace usbeth
