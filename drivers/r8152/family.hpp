#pragma once

#include "usbeth/chip_family.hpp"

namespace usbeth::drivers::r8152 {

// One driver serves both, whichever chip it finds.
ChipFamily family();
ChipFamily rtl8156_family();

std::unique_ptr<Chip> make_chip(ControlPipe& pipe, const ChipOptions& options);
std::unique_ptr<Chip> make_rtl8156(ControlPipe& pipe, const ChipOptions& options);

}  // namespace usbeth::drivers::r8152
