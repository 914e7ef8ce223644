// The ASIX AX88179, and its successors in their legacy and native modes.
#pragma once

#include <memory>

#include "emu/chip_model.hpp"
#include "emu/descriptors.hpp"

namespace usbeth::emu::ax88179 {

std::unique_ptr<ChipModel> make_model(Core& core);

// Configuration 1 is the vendor's. The AX88179A family adds CDC-NCM as 2, and CDC-ECM as 3.
Descriptors make_descriptors(const Options& options, const Traits& traits);

}  // namespace usbeth::emu::ax88179
