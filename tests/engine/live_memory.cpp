#include "live_memory.hpp"

#include <cstdlib>
#include <new>

namespace {

thread_local std::size_t blocks_taken = 0;
thread_local std::size_t blocks_freed = 0;

void free_block(void* memory) {
  if (memory != nullptr) ++blocks_freed;
  std::free(memory);
}

}  // namespace

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++blocks_taken;
  return std::malloc(size);
}
void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { free_block(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { free_block(memory); }

namespace usbeth::engine {

std::size_t total_allocations() { return blocks_taken; }
std::ptrdiff_t live_allocations() {
  return static_cast<std::ptrdiff_t>(blocks_taken - blocks_freed);
}

}  // namespace usbeth::engine
