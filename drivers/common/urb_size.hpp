#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "usbeth/chip.hpp"

namespace usbeth::drivers {

using Option = OptionError::Option;

struct UrbSizeRange {
  Option option;
  std::size_t least;
  std::size_t usual;
  std::size_t proven;  // the most that a driver is known to use safely
  std::size_t most;
};

// The size to use. Throws OptionError outside the range, and warns beyond what is proven.
std::size_t choose_urb_size(std::optional<std::size_t> wanted, const UrbSizeRange& range,
                            std::string_view chip);

}  // namespace usbeth::drivers
