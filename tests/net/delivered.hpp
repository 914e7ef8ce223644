#pragma once

#include <vector>

#include "net/coalescer.hpp"
#include "packets/packets.hpp"

namespace usbeth::net {

inline std::vector<packets::Frame> written_by(Coalescer& coalescer) {
  std::vector<packets::Frame> written;
  for (const Delivery& delivery : coalescer.finish()) {
    packets::Frame& packet = written.emplace_back();
    for (const Bytes piece : delivery.pieces)
      packet.insert(packet.end(), piece.begin(), piece.end());
  }
  return written;
}

// What one batch of frames makes the coalescer write to the TAP.
inline std::vector<packets::Frame> delivered(Coalescer& coalescer,
                                             const std::vector<packets::Frame>& frames,
                                             bool verified = false) {
  std::vector<RxFrame> batch;
  batch.reserve(frames.size());
  for (const packets::Frame& frame : frames) batch.push_back({frame, verified});
  coalescer.add(batch, true);
  return written_by(coalescer);
}

// What it writes if it leaves them alone.
inline std::vector<packets::Frame> untouched(const std::vector<packets::Frame>& frames) {
  std::vector<packets::Frame> written;
  written.reserve(frames.size());
  for (const packets::Frame& frame : frames) written.push_back(packets::tap_packet(frame));
  return written;
}

}  // namespace usbeth::net
