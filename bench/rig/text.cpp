#include "rig/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <cmath>

#include "host/fields.hpp"

namespace usbeth::rig {

Strings split(std::string_view text, char separator) {
  Strings parts;
  return boost::split(parts, text, [&](char c) { return c == separator; });
}

std::string word_near(std::string_view text, std::string_view key, int offset) {
  const auto words = host::words_of(text);
  const auto found = std::ranges::find(words, key);
  const auto index = found - words.begin() + offset;
  if (found == words.end() || index < 0 || index >= std::ssize(words)) return "";
  return std::string(found[offset]);
}

std::string describe_seconds(double seconds) {
  const long whole = std::lround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

}  // namespace usbeth::rig
