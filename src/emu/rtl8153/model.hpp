// The Realtek RTL8153 and RTL8156, and enough of their relatives for Linux to drive them.
#pragma once

#include <memory>

#include "emu/chip_model.hpp"
#include "emu/descriptors.hpp"

namespace usbeth::emu::rtl8153 {

std::unique_ptr<ChipModel> make_model(Core& core);

// Configuration 1 is the vendor's, the last is CDC-ECM, and an RTL8156 has CDC-NCM between them.
Descriptors make_descriptors(const Options& options, const Traits& traits);

}  // namespace usbeth::emu::rtl8153
