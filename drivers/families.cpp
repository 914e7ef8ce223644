#include "drivers/families.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "ax88179/family.hpp"
#include "base/strings.hpp"
#include "r8152/family.hpp"

namespace usbeth::drivers {

std::span<const ChipFamily> families() {
  static const std::array table{r8152::family(), ax88179::family(), r8152::rtl8156_family()};
  return table;
}

const ChipFamily& find_family(std::string_view name) {
  const std::string lower = lower_case(std::string(name));
  std::vector<std::string_view> choices;
  for (const ChipFamily& family : families()) {
    if (family.name == lower || std::ranges::count(family.aliases, lower) != 0) return family;
    choices.push_back(family.name);
  }
  throw UsageError(fmt::format("unknown chip '{}'; choose {}", name, fmt::join(choices, " or ")));
}

}  // namespace usbeth::drivers
