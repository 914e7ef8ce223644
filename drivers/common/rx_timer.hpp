// Policy: the receive timers of a chip at gigabit on USB 3.
#pragma once

#include <chrono>

#include "usbeth/chip.hpp"

namespace usbeth::drivers {

// About fills a transfer.
inline constexpr std::chrono::microseconds longest_rx_timer{250};
// What Linux and Realtek give the later Realtek chips.
inline constexpr std::chrono::microseconds shortest_rx_timer{15};

inline std::chrono::nanoseconds rx_timer_for(RxTimer timer, std::chrono::nanoseconds usual) {
  if (timer == RxTimer::usual) return usual;
  return timer == RxTimer::shortest ? shortest_rx_timer : longest_rx_timer;
}

}  // namespace usbeth::drivers
