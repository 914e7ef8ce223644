// Counts what this program's operator new hands out.
#pragma once

#include <cstddef>

namespace usbeth::engine {

std::size_t total_allocations();
std::ptrdiff_t live_allocations();

}  // namespace usbeth::engine
