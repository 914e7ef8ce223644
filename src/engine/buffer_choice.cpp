#include "engine/buffer_choice.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "net/copy.hpp"
#include "usbeth/log.hpp"

namespace usbeth::engine {
namespace {

#if defined(__x86_64__) || defined(__i386__)
constexpr bool always_coherent = true;
#else
constexpr bool always_coherent = false;
#endif

constexpr std::size_t timed_size = 16384;

// The best of several, because an interrupt or a rising clock can only add time.
template <typename Work>
Duration fastest(Work work) {
  Duration best = Duration::max();
  for (int round = 0; round < 16; ++round) {
    const TimePoint start = Clock::now();
    work();
    best = std::min(best, Clock::now() - start);
  }
  return best;
}

// Some ARM kernels before 5.7 give user space a view that the controller does not see.
bool kernel_maps_rightly() {
  utsname system{};
  if (::uname(&system) != 0) return false;
  char* rest = nullptr;
  const long major = std::strtol(system.release, &rest, 10);
  return major > 5 || (major == 5 && *rest == '.' && std::strtol(rest + 1, nullptr, 10) >= 7);
}

MemoryTimes time_memory(Bytes memory) {
  std::vector<std::uint8_t> copy(memory.size());
  // Through volatile, so that the compiler cannot leave the work out.
  std::uint8_t* const volatile target = copy.data();
  const volatile std::uint8_t* const source = memory.data();
  const auto copy_all = [&] { net::copy_wide(target, memory); };
  const auto scan_all = [&] {
    for (std::size_t at = 0; at < memory.size(); at += 16) copy[0] = source[at];
  };
  return {.copy = fastest(copy_all), .scan = fastest(scan_all)};
}

// What a controller has just written is in no cache. Here each piece has been pushed out of it by
// what was written afterwards.
Duration time_cold_copy() {
  constexpr std::size_t more_than_a_cache = 8 << 20, spacing = 8 * timed_size;
  const std::vector<std::uint8_t> memory(more_than_a_cache, 1);
  std::vector<std::uint8_t> copy(timed_size);
  std::uint8_t* const volatile target = copy.data();
  std::size_t at = 0;
  return fastest([&] { net::copy_wide(target, Bytes(memory).subspan(at += spacing, timed_size)); });
}

}  // namespace

BufferMode best_buffer_mode(const MemoryTimes& mapped, const MemoryTimes& heap,
                            Duration cold_copy) {
  if (mapped.scan <= 2 * heap.scan && mapped.copy <= 2 * heap.copy) return BufferMode::mapped;
  // Policy. For a heap URB usbfs makes such a copy, and also allocates, clears and twice flushes
  // the whole buffer, once on the interrupt's core. That is taken to cost as much as four copies.
  return mapped.copy <= 4 * cold_copy ? BufferMode::staged : BufferMode::heap;
}

BufferMode choose_buffer_mode(Transport& transport, std::uint8_t rx_endpoint) {
  if (always_coherent) return BufferMode::mapped;
  if (!kernel_maps_rightly()) return BufferMode::heap;
  const Transfer& sample =
      transport.allocate(rx_endpoint, TransferType::bulk, timed_size, TransferMemory::mapped);
  if (sample.memory != TransferMemory::mapped) return BufferMode::heap;
  const MemoryTimes mapped = time_memory(sample.buffer);
  const MemoryTimes heap = time_memory(std::vector<std::uint8_t>(timed_size));
  const Duration cold = time_cold_copy();
  log::debug(fmt::format(
      "copying 16 KiB takes {} ns from USB memory, {} ns from the cache and {} ns from outside it",
      mapped.copy.count(), heap.copy.count(), cold.count()));
  return best_buffer_mode(mapped, heap, cold);
}

}  // namespace usbeth::engine
