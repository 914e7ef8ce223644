#pragma once

#include <optional>

#include "top/sampler.hpp"

namespace usbeth::top {

// Takes over the terminal until `q`, a signal, or so many readings. Returns false, having done
// nothing, if the terminal is of no known type.
bool show_on_screen(Sampler& sampler, double interval, std::optional<unsigned> count);

}  // namespace usbeth::top
