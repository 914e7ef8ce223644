// The AX88179's bulk transfers.
#pragma once

#include <cstdint>

#include "emu/core.hpp"
#include "emu/tx_engine.hpp"

namespace usbeth::emu::ax88179 {

struct RxFormat {
  bool native = false;
  bool align_ip = false;
  bool keep_fcs = false;
  bool dummies = false;              // an empty descriptor follows each real one
  bool hides_bad_checksums = false;  // every checksum is called good
  std::uint8_t offload = 0;          // RXCOE
};

void pack_frame(Bytes frame, const RxFormat& format, Aggregate& aggregate);
void append_descriptors(const RxFormat& format, Aggregate& aggregate);

// `offload` is TXCOE.
void unpack_transfer(Bytes transfer, std::uint8_t offload, UsbSpeed speed, TxEngine& engine);
void unpack_native_transfer(Bytes transfer, std::uint8_t offload, UsbSpeed speed, TxEngine& engine);

}  // namespace usbeth::emu::ax88179
