// Picks a buffer mode. Nothing in user space says whether DMA is coherent, but the mapped memory
// itself does: where it is not, that memory is uncached, and slow to read.
#pragma once

#include "engine/options.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::engine {

// For one URB's worth of memory.
struct MemoryTimes {
  Duration copy;  // out of it, in bulk
  Duration scan;  // a byte here and there, as parsing does
};

// `heap` is in the cache. `cold_copy` is of heap memory that is not.
BufferMode best_buffer_mode(const MemoryTimes& mapped, const MemoryTimes& heap, Duration cold_copy);

// Takes some milliseconds, except on x86, where DMA is always coherent.
BufferMode choose_buffer_mode(Transport& transport, std::uint8_t rx_endpoint);

}  // namespace usbeth::engine
