// The standard USB Ethernet classes, which the chips offer as further configurations.
#pragma once

#include <cstdint>
#include <memory>

#include "emu/chip_model.hpp"

namespace usbeth::emu {

constexpr std::uint8_t ncm_subclass = 0x0d;

// CDC-ECM: one bare frame in each transfer, and nothing to bring up.
std::unique_ptr<DataFunction> make_cdc_ecm(Core& core, CdcLimits limits);
// CDC-NCM: many frames in each transfer, and no offloads.
std::unique_ptr<DataFunction> make_cdc_ncm(Core& core, CdcLimits limits);

}  // namespace usbeth::emu
