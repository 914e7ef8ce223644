#pragma once

#include "emu/ax88179/registers.hpp"
#include "emu/chip_model.hpp"

namespace usbeth::emu::ax88179 {

// The filter, frame sizes, flow control and aggregation; not the missing steps.
MacSettings settings_in(const RegisterFile& file, const Link& link, bool native,
                        const Traits& traits);

// Of the register writes that every shipping driver makes before frames pass, the first that is
// missing, or nothing. One is for the original chip and legacy mode, the other for native mode.
std::string_view missing_step(const RegisterFile& file, const Link& link);
std::string_view missing_native_step(const RegisterFile& file, const Link& link);

}  // namespace usbeth::emu::ax88179
