#include "engine/watchdog.hpp"

#include <algorithm>

#include "engine/fault.hpp"

namespace usbeth::engine {

Watchdog::Verdict Watchdog::tick(Chip& chip, bool sending, bool has_neighbour) {
  ticks_without_tx_ = sending ? ticks_without_tx_ + 1 : 0;
  if (ticks_without_tx_ > 4 * ticks_per_second) {
    throw Fault(Remedy::restart_mac,
                "the adapter has taken no frame for 4 s: it hangs, or the far end sends PAUSE",
                Activity::sending);
  }

  // Or a real hang each week would in the end go unnoticed for an hour.
  if (++calm_ticks_ % (600 * ticks_per_second) == 0)
    rx_timeout_ = std::max(rx_timeout_ / 2, usual_rx_timeout);

  if (++ticks_without_rx_ % ticks_per_second != 0) return Verdict::fine;
  if (!chip.holds_received_frames()) {
    polls_backed_up_ = 0;
    asked_ = false;
    return Verdict::fine;
  }
  calm_ticks_ = 0;
  const bool guess = chip.traits().held_frames_are_a_guess;
  if (++polls_backed_up_ < rx_timeout_) {
    // Twice, as a network may lose one frame.
    asked_ = guess && has_neighbour && polls_backed_up_ + 2 >= rx_timeout_;
    return asked_ ? Verdict::send_arp_probe : Verdict::fine;
  }
  const bool unanswered = asked_;
  back_off();
  if (guess && !unanswered) return Verdict::restart_quietly;
  throw Fault(Remedy::restart_mac, "the adapter holds received frames, and passes none on",
              Activity::receiving);
}

// Should some chip often look hung when it is idle, the restarts and questions die away.
void Watchdog::back_off() {
  rx_timeout_ = std::min(2 * rx_timeout_, 3600U);
  polls_backed_up_ = 0;
  asked_ = false;
}

}  // namespace usbeth::engine
