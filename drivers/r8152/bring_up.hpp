// From power-on, or from whatever state the last driver left, to a negotiating PHY and a MAC that
// waits for link. Every power-saving state stays off, as in U-Boot: they are behind most reports
// of timeouts and protocol errors.
#pragma once

#include "r8152/version.hpp"
#include "usbeth/chip.hpp"

namespace usbeth::drivers::r8152 {

void bring_up(ControlPipe& pipe, Registers& registers, const Version& version,
              const ChipOptions& options);

// Stops the MAC, and discards what the USB side still holds: otherwise the next transfer may not
// start with a descriptor.
void reset_mac_and_buffers(ControlPipe& pipe, Registers& registers);

// Waits for the chip's stored settings first.
void power_phy(ControlPipe& pipe, Registers& r, const Version& version);
// Ends with negotiation under way.
void start_phy(ControlPipe& pipe, Registers& r, const Version& version, const ChipOptions& options);
// For the next driver, which may not set the PHY up: a CDC driver cannot.
void withdraw_link_options(Registers& r);

// ALDPS and EEE must be off.
void load_patch(ControlPipe& pipe, Registers& r, const Version& chip, const Firmware& firmware);

}  // namespace usbeth::drivers::r8152
