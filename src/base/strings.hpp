#pragma once

#include <string>
#include <vector>

namespace usbeth {

using Strings = std::vector<std::string>;

inline void append(Strings& list, const Strings& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace usbeth
