// The AX88179A's native mode. Transfers are laid out as on the AX88179, but headers, descriptors
// and the trailer have 64 bits, and every record is padded to 8 bytes.
#pragma once

#include "ax88179/framing.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::drivers::ax88179::native {

std::unique_ptr<Packer> make_packer();
void write_header(MutableBytes record);

// For a receiver without RXCTL_ALIGN_IP.
RxFaults split(Bytes transfer, FcsDetector& fcs, std::vector<RxFrame>& frames);

std::unique_ptr<Chip> make_chip(ControlPipe& pipe, const ChipOptions& options);

}  // namespace usbeth::drivers::ax88179::native
