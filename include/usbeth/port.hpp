// The engine's other side: where received frames go, and where packets to send come from. A TAP, a
// capture file and the selftest are ports. No call may wait for RTNL, a disk or another process.
//
// If the engine has a receive thread, that may make the first three calls while the engine's own
// thread makes the others.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include "usbeth/chip.hpp"

namespace usbeth {

struct PortCounters {
  std::uint64_t packets = 0;  // passed on, after coalescing
  std::uint64_t acks_thinned = 0;
  // Frames that were dropped.
  std::uint64_t down = 0;
  std::uint64_t refused = 0;
};

// The engine's memory for a batch of packets to send. Each has a virtio header before it.
class SendBuffer {
 public:
  virtual ~SendBuffer() = default;
  // Room for the next packet, or none if the engine wants no more now.
  virtual MutableBytes room() = 0;
  // Takes the packet that was put into room().
  virtual void add(std::size_t length) = 0;
};

class Port {
 public:
  virtual ~Port() = default;

  // The frames of one URB. Their bytes last until flush() has returned.
  virtual void write(std::span<const RxFrame> frames) = 0;
  // Ends a batch of URBs.
  virtual void flush() {}
  // Whether it may leave out TCP acknowledgements that later ones make redundant.
  virtual void allow_ack_thinning(bool /*allowed*/) {}

  // Readable while read() has something. It is -1 for a port that sends nothing, or no longer.
  virtual int fd() const { return -1; }
  virtual void read(SendBuffer& /*buffer*/) {}
  // Whether packets that are left unread slow their senders down, and are not dropped.
  virtual bool has_backpressure() const { return false; }

  // What a thread that does the port's work beside the engine has used so far.
  virtual std::chrono::nanoseconds cpu_time() const { return {}; }
  // Not while the receive thread is writing.
  virtual PortCounters counters() const { return {}; }
};

}  // namespace usbeth
