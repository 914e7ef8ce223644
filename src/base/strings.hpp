#pragma once

#include <cctype>
#include <string>
#include <vector>

namespace usbeth {

using Strings = std::vector<std::string>;

inline void append(Strings& list, const Strings& more) {
  list.insert(list.end(), more.begin(), more.end());
}

inline std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

}  // namespace usbeth
