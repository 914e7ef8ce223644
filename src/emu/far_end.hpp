// Whatever is at the other end of an emulated adapter's cable. Frames here have no FCS.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "usbeth/bytes.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::emu {

class FarEnd {
 public:
  virtual ~FarEnd() = default;
  // Copies the next frame toward the adapter, cut to fit, and returns the bytes copied: 0 if
  // there is no frame. Never blocks.
  virtual std::size_t read(MutableBytes into) = 0;
  // Takes a frame from the adapter. False if the far end is down.
  virtual bool write(Bytes frame) = 0;
  // Readable when read() has a frame. -1 if there is nothing to poll, which can come about at
  // any time: the user may delete a TAP.
  virtual int fd() const = 0;
};

// A new TAP in the current network namespace, left down. It has no offloads, so its stack
// computes and verifies every checksum. It may be moved to another namespace.
std::unique_ptr<FarEnd> make_tap_far_end(const std::string& name);

// The same on a TAP that is already open, with IFF_NO_PI and without IFF_VNET_HDR.
std::unique_ptr<FarEnd> make_tap_far_end(Fd tap);

}  // namespace usbeth::emu
