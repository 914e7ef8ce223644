#pragma once

#include "usbeth/chip_family.hpp"

namespace usbeth::drivers::r8152 {

ChipFamily family();

std::unique_ptr<Chip> make_chip(ControlPipe& pipe, const ChipOptions& options);

}  // namespace usbeth::drivers::r8152
