// The registers that show the state of the link, the FIFOs and the counters.
#pragma once

#include "emu/core.hpp"
#include "emu/rtl8153/registers.hpp"

namespace usbeth::emu::rtl8153 {

// `zeroed_at` is what the emulator had counted when the chip's own counters were zeroed.
void show_status(Registers& registers, const Core& core, const Counters& zeroed_at);

}  // namespace usbeth::emu::rtl8153
