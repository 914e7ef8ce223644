// Commands as lists of words, which no shell gets to read as anything else.
#pragma once

#include <string>
#include <string_view>

#include "base/strings.hpp"

namespace usbeth::host {

using Argv = Strings;

// As a shell splits a line, with quotes and backslashes, but expanding nothing. Throws UsageError.
Argv split_words(std::string_view line);
// So that a shell reads it as this one word.
std::string quote(std::string_view word);
std::string join_quoted(const Argv& words);

}  // namespace usbeth::host
