// `usbeth restore`: undoes whatever no running usbeth is in charge of.
#pragma once

#include <span>

#include "undo/journal.hpp"
#include "usbeth/chip_family.hpp"

namespace usbeth::takeover {

// Replays the abandoned journals, with `keep_tuning` only those of adapters and TAPs. Then gives
// the kernel each known adapter that still has no driver.
void restore(undo::Report& report, std::span<const ChipFamily> families, bool keep_tuning);

// Before a start, so that the new driver finds things as its killed predecessor did. It covers
// every TAP, as one may hold routes and VLANs that the interface is to get back. Logs what it does.
undo::Report restore_before_start(std::string_view port = {});

}  // namespace usbeth::takeover
