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
  bool strip_tags = false;
  bool dummies = false;              // an empty descriptor follows each real one
  bool hides_bad_checksums = false;  // every checksum is called good
  std::uint8_t offload = 0;          // RXCOE
};

void pack_frame(Bytes frame, const RxFormat& format, Aggregate& aggregate);
void append_descriptors(const RxFormat& format, Aggregate& aggregate);

// `offload` is TXCOE.
void unpack_transfer(Bytes transfer, std::uint8_t offload, UsbSpeed speed, TxEngine& engine);
// ASIX's driver turns the header check on, and never pads a transfer. The series proposed for Linux
// turns it off, and pads a transfer that would end a USB packet. Nobody mixes the two.
void unpack_native_transfer(Bytes transfer, std::uint8_t offload, bool checks_headers,
                            UsbSpeed speed, TxEngine& engine);

}  // namespace usbeth::emu::ax88179
