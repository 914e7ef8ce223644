#pragma once

#include "usbeth/chip_family.hpp"

namespace usbeth::drivers::ax88179 {

ChipFamily family();

std::unique_ptr<Chip> make_chip(ControlPipe& pipe, const ChipOptions& options);

}  // namespace usbeth::drivers::ax88179
