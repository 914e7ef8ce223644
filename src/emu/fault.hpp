// What can be made to go wrong with an emulated adapter. docs/emulators.md says what clears each.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "usbeth/event_loop.hpp"

namespace usbeth::emu {

enum class FaultKind {
  unplug,
  link_flap,
  tx_hang,
  rx_hang,
  stall,
  protocol_error,
  babble,
  control_timeout,
  corrupt_rx,
  phy_off,
  pause_flood,
  report_overflow,
  control_slow,
  garbled_rx,
  garbled_rx_until_reset,
  garbled_rx_until_replug,
};

inline constexpr std::array all_fault_kinds{FaultKind::unplug,
                                            FaultKind::link_flap,
                                            FaultKind::tx_hang,
                                            FaultKind::rx_hang,
                                            FaultKind::stall,
                                            FaultKind::protocol_error,
                                            FaultKind::babble,
                                            FaultKind::control_timeout,
                                            FaultKind::corrupt_rx,
                                            FaultKind::phy_off,
                                            FaultKind::pause_flood,
                                            FaultKind::report_overflow,
                                            FaultKind::control_slow,
                                            FaultKind::garbled_rx,
                                            FaultKind::garbled_rx_until_reset,
                                            FaultKind::garbled_rx_until_replug};

struct Fault {
  FaultKind kind = FaultKind::unplug;
  Duration after{};
};

// Such as "tx-hang".
std::string_view name_of(FaultKind kind);
// All of them, separated by commas, for help texts.
std::string fault_names();

// These throw UsageError. The second reads "KIND@SECONDS".
FaultKind parse_fault_kind(std::string_view text);
Fault parse_fault(std::string_view text);

}  // namespace usbeth::emu
