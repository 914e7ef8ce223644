// Notices hangs. It counts ticks, not time, so that a process that was stopped does not blame the
// adapter. Silence alone is never a hang: URBs must wait for the chip, or frames in it. If the
// chip cannot reliably report such frames, a neighbour must also leave an ARP probe unanswered.
#pragma once

#include <chrono>

#include "usbeth/chip.hpp"

namespace usbeth::engine {

class Watchdog {
 public:
  static constexpr std::chrono::milliseconds tick_period{500};
  static constexpr unsigned ticks_per_second = 2;

  enum class Verdict {
    fine,
    send_arp_probe,
    restart_quietly,  // with carrier kept: there is a suspicion, and nobody to ask
  };

  void note_sent() { ticks_without_tx_ = 0; }
  void note_received() {
    if (asked_) back_off();  // it was a false alarm
    ticks_without_rx_ = polls_backed_up_ = 0;
  }
  void note_restart() {
    ticks_without_tx_ = polls_backed_up_ = 0;
    asked_ = false;
  }

  // While the link is up. Throws Fault.
  Verdict tick(Chip& chip, bool sending, bool has_neighbour);

 private:
  static constexpr unsigned usual_rx_timeout = 3;  // seconds

  void back_off();

  unsigned ticks_without_tx_ = 0;
  unsigned ticks_without_rx_ = 0;
  unsigned polls_backed_up_ = 0;
  unsigned calm_ticks_ = 0;
  unsigned rx_timeout_ = usual_rx_timeout;
  bool asked_ = false;
};

}  // namespace usbeth::engine
