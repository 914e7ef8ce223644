// The bulk transfers of the RTL8153 and RTL8156.
#pragma once

#include "emu/core.hpp"
#include "emu/tx_engine.hpp"

namespace usbeth::emu::rtl8153 {

// With `hides_bad_checksums`, every checksum is reported as good.
void pack_frame(Bytes frame, bool strip_tag, bool hides_bad_checksums, Aggregate& aggregate);
void unpack_transfer(Bytes transfer, TxEngine& engine);

}  // namespace usbeth::emu::rtl8153
