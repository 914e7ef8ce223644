// What the AX88179 and the AX88179A's native mode have in common.
#pragma once

#include <chrono>

#include "ax88179/registers.hpp"
#include "usbeth/chip.hpp"
#include "usbeth/log.hpp"

namespace usbeth::drivers::ax88179 {

// Several chips share one USB ID, and makers change the strings; bcdDevice tells them apart.
inline constexpr std::uint16_t RELEASE_ORIGINAL = 0x0100, RELEASE_A = 0x0200;
inline constexpr unsigned original_max_mtu = 4088, native_max_mtu = 9194;

// Known of the AX88179A, assumed for the AX88179.
inline constexpr std::chrono::nanoseconds timer_tick{800};

// What chips answer whose EEPROM was never programmed.
bool is_blank(const MacAddress& mac);

// RXCTL for a running receiver.
unsigned receiver_for(const MacSettings& settings);

// For a request that only ASIX's own drivers send, and that a chip may refuse.
template <typename Request>
void if_known(Request request) {
  try {
    request();
  } catch (const UsbError& error) {
    if (error.status() != UsbStatus::stall) throw;
    log::debug(error.what());
  }
}

// No driver reads its free count outside native mode, so that is compared with the count of a
// moment when it was empty, and is only a hint.
class ReceiveFifo {
 public:
  void note_empty(Registers& registers);
  bool holds_frames(Registers& registers) const;

 private:
  std::uint16_t free_when_empty_ = 0;
};

// Not for native mode.
void advertise_eee(Registers& registers, bool on);
// Starts the PHY on what the options allow.
void negotiate(Registers& registers, const ChipOptions& options);
// For a PHY that stays on, and a next driver that does not set it up.
void withdraw_link_options(Registers& registers, const ChipOptions& options);

// An AX88179B clears this bit by itself around a negotiation.
void keep_receiving(Registers& registers, unsigned medium);

}  // namespace usbeth::drivers::ax88179
