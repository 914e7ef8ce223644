#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "usbeth/chip.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::engine {

enum class BufferMode {
  mapped,  // frames are worked on in the controller's own memory
  staged,  // that memory is touched only by whole copies, for boards where it is uncached
  heap,    // ordinary memory, which usbfs copies for each URB
};

constexpr std::string_view name_of(BufferMode mode) {
  if (mode == BufferMode::mapped) return "mapped";
  return mode == BufferMode::staged ? "staged" : "heap";
}

constexpr TransferMemory memory_for(std::optional<BufferMode> mode) {
  return mode == BufferMode::heap ? TransferMemory::heap : TransferMemory::mapped;
}

struct Options {
  ChipOptions chip;
  std::optional<BufferMode> buffers;  // by default, what suits the machine
  std::size_t rx_urbs = 32;
  std::size_t tx_urbs = 18;      // of 16 KiB each, enough for the send window at gigabit
  std::size_t tx_frames = 1024;  // the most wire frames in one URB
  bool chip_checksums = true;    // in both directions
  bool chip_segmentation = true;
  // The least sleep between two passes while a stream fills the wire; 0 is none.
  std::chrono::microseconds batch_time{200};
  bool busy_poll = false;  // never sleep while the link is up
  // For a second thread that writes to the port under load. Without any there is none.
  std::vector<unsigned> receive_cpus;
  bool arp_probes = true;  // may ask a neighbour whether the receiver hangs
};

}  // namespace usbeth::engine
