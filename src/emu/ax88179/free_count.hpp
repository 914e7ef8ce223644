// Register 0x57, the free room in the receive FIFO. All that is known of it is that ASIX takes
// 0x11ff or more for empty on the AX88179A.
#pragma once

#include <array>
#include <cstddef>

#include "emu/ax88179/registers.hpp"
#include "emu/core.hpp"

namespace usbeth::emu::ax88179 {

class FreeCount {
 public:
  void link_changed() { readings_ = 0; }

  std::size_t read(const Core& core) {
    constexpr std::array<std::size_t, 4> spread{0, 1, 0x41, 0x12};
    constexpr std::size_t highest = 0x80;
    const std::size_t number = readings_++;
    const bool odd = core.traits.odd_free_count;
    const std::size_t noise = odd && number == 0 ? highest : spread[number % spread.size()];
    const std::size_t used = core.rx_fifo.bytes();

    // Both units are assumed.
    if (core.traits.version == original_chip_code)
      return odd ? 2 * noise : (fifo_size - used) / 128;
    constexpr std::size_t least_when_empty = 0x11ff;
    return used == 0 ? least_when_empty + noise : least_when_empty - round_up(used, 8) / 8;
  }

 private:
  std::size_t readings_ = 0;  // since the link changed
};

}  // namespace usbeth::emu::ax88179
