// From power-on, or from whatever state the last driver left, to a negotiating PHY and a MAC that
// waits for link. Power saving stays off, as in U-Boot: it is behind most reports of timeouts and
// protocol errors.
#pragma once

#include "r8152/version.hpp"
#include "usbeth/chip.hpp"

namespace usbeth::drivers::r8152 {

void bring_up(ControlPipe& pipe, Registers& registers, const Version& version,
              const ChipOptions& options);

// By the reset bit, which most revisions use.
void reset_mac(ControlPipe& pipe, Registers& r, const Version& version);
// Stops the MAC, and discards what the USB side still holds: otherwise the next transfer may not
// start with a descriptor.
void reset_mac_and_buffers(ControlPipe& pipe, Registers& registers, const Version& version);

// Waits for the chip's stored settings, and returns the PHY's state.
std::uint32_t settle_phy(ControlPipe& pipe, Registers& r);
void power_phy(ControlPipe& pipe, Registers& r, const Version& version);
// Ends with negotiation under way.
void start_phy(ControlPipe& pipe, Registers& r, const Version& version, const ChipOptions& options);
// For the next driver, which may not set the PHY up: a CDC driver cannot.
void withdraw_link_options(Registers& r, const Version& version, UsbSpeed usb);

// Some of the PHY's settings, and its patch, may be written only between these two. The first
// says whether the PHY agreed.
bool stop_phy_processor(ControlPipe& pipe, Registers& r);
void restart_phy_processor(ControlPipe& pipe, Registers& r);

void load_patch(ControlPipe& pipe, Registers& r, const Version& chip, const Firmware& firmware);

}  // namespace usbeth::drivers::r8152
