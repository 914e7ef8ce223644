// The Realtek RTL8153A, B and C, and enough of their relatives for Linux to drive them.
#pragma once

#include <memory>

#include "emu/chip_model.hpp"
#include "emu/descriptors.hpp"

namespace usbeth::emu::rtl8153 {

std::unique_ptr<ChipModel> make_model(Core& core);

// Configuration 1 is the vendor's, and 2 is CDC-ECM.
Descriptors make_descriptors(const Options& options, const Traits& traits);

}  // namespace usbeth::emu::rtl8153
