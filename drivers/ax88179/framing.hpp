// A bulk-IN transfer is read from its end:
//
//   | slot | slot | ... | descriptor | descriptor | ... | filler | trailer |
//
// The trailer gives the number of descriptors and where they start. A slot is two bytes of
// alignment and a frame, rounded up to 8.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "net/tx_source.hpp"
#include "usbeth/chip.hpp"
#include "usbeth/usb.hpp"

namespace usbeth::drivers::ax88179 {

// Some chips leave the FCS on, and no register is known to tell. So the frames are asked: the FCS
// counts as present until one frame does not end in its own CRC. A sender can append a CRC to its
// own frames, but the next honest frame that is checked settles the matter for good.
class FcsDetector {
 public:
  Bytes without_fcs(Bytes frame);

 private:
  bool present_ = true;
  std::uint64_t seen_ = 0;
};

RxFaults split(Bytes transfer, FcsDetector& fcs, std::vector<RxFrame>& frames);

// A bulk-OUT transfer is a run of records, each an 8-byte header and a frame, at multiples of 4.
// Linux sends one record per transfer; ASIX's own driver and Fuchsia's send many.
std::unique_ptr<Packer> make_packer(const TxFeatures& features, UsbSpeed speed);
void write_header(MutableBytes record, const net::TxRecord& kind);
// Returns the length to send in place of a multiple of the USB packet size.
std::size_t pad_lone_record(MutableBytes buffer, std::size_t length);

}  // namespace usbeth::drivers::ax88179
