#include "common/urb_size.hpp"

#include <fmt/core.h>

#include "usbeth/log.hpp"

namespace usbeth::drivers {

std::size_t choose_urb_size(std::optional<std::size_t> wanted, const UrbSizeRange& range,
                            std::string_view chip) {
  const std::size_t size = wanted.value_or(range.usual);
  // A receive buffer that ends within a USB packet makes the controller report babble.
  if (size < range.least || size > range.most || size % 1024 != 0) {
    throw OptionError(range.option,
                      fmt::format("{} does not suit the {}; give a multiple of 1024 from {} to {}",
                                  size, chip, range.least, range.most));
  }
  if (size > range.proven) {
    log::warning(fmt::format("{} bytes per {} URB is more than is proven on the {} ({})", size,
                             range.option == Option::rx_urb_size ? "receive" : "transmit", chip,
                             range.proven));
  }
  return size;
}

}  // namespace usbeth::drivers
