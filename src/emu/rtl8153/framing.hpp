// The RTL8153's bulk transfers.
#pragma once

#include "emu/core.hpp"
#include "emu/tx_engine.hpp"

namespace usbeth::emu::rtl8153 {

// A blind chip calls every checksum good.
void pack_frame(Bytes frame, bool strip_tag, bool hides_bad_checksums, Aggregate& aggregate);
void unpack_transfer(Bytes transfer, TxEngine& engine);

}  // namespace usbeth::emu::rtl8153
