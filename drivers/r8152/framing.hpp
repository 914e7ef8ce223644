// A bulk-IN transfer is a run of records, with no count: a 24-byte descriptor, the frame, its FCS,
// and padding to a multiple of 8.
#pragma once

#include <memory>
#include <vector>

#include "net/tx_source.hpp"
#include "usbeth/chip.hpp"

namespace usbeth::drivers::r8152 {

inline constexpr std::size_t rx_descriptor_size = 24;
inline constexpr std::size_t rx_alignment = 8;

// `longest_length` counts the FCS.
RxFaults split(Bytes transfer, std::vector<RxFrame>& frames, std::size_t longest_length = 9216);

// A bulk-OUT transfer is a run of records, each an 8-byte descriptor and a frame, at multiples
// of 4.
std::unique_ptr<Packer> make_packer(const TxFeatures& features);
void write_header(MutableBytes record, const net::TxRecord& kind);

}  // namespace usbeth::drivers::r8152
