// Where packets wait for a URB: fair queueing with delay control, after RFC 8290.
//
// A TAP drops when its ring is full and never slows a sender, so the queue has to be managed
// here. Flows take turns, and one that had nothing waiting goes first. Unlike Linux's fq_codel,
// this one works in segments: telling a sender to slow down costs one frame, not 64 KiB.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "net/codel.hpp"
#include "net/outbound.hpp"
#include "net/packet_pool.hpp"

namespace usbeth::net {

class SendQueue {
 public:
  // In wire frames, except that `malformed` counts packets.
  struct Losses {
    std::uint64_t malformed = 0;
    std::uint64_t overflow = 0;
    std::uint64_t delay = 0;
    std::uint64_t marked = 0;  // marked with ECN instead of dropped
  };

  explicit SendQueue(std::uint64_t hash_seed);

  // The bytes that a flow may send at a time.
  void set_quantum(std::size_t bytes) { quantum_ = static_cast<std::int32_t>(bytes); }

  // Takes a packet, virtio header first. One that was read into inbox() is not copied.
  MutableBytes inbox() const { return pool_.inbox(); }
  void admit(Bytes read, Codel::TimePoint now);

  // The packet to send from, or null. It stays at the front until consume() takes all of it.
  const Outbound* front(Codel::TimePoint now);
  // Takes segments from that packet, and says whether any are left.
  bool consume(std::size_t segments);

  // Empties the queue, and returns the number of frames.
  std::uint64_t clear();

  // What waits, as wire frames.
  std::size_t bytes() const { return bytes_; }
  std::size_t frames() const { return frames_; }
  const Losses& losses() const { return losses_; }

 private:
  struct Flow {
    QueuedPacket* head = nullptr;
    QueuedPacket* tail = nullptr;
    Flow* next = nullptr;
    std::int32_t deficit = 0;
    std::uint32_t packets = 0;
    std::uint32_t bytes = 0;
    bool listed = false;
    Codel codel;
  };
  struct FlowList {
    Flow* first = nullptr;
    Flow* last = nullptr;
    void push(Flow& flow);
    Flow& pop();
  };

  bool takes_too_much(const Flow& flow) const;
  void control_delay(Flow& flow, Codel::TimePoint now);
  bool remove(Flow& flow, std::size_t segments);

  std::uint64_t seed_;
  PacketPool pool_;
  std::vector<Flow> flows_;
  FlowList new_flows_;
  FlowList old_flows_;
  Flow* current_ = nullptr;
  std::int32_t quantum_ = 16384;

  std::size_t busy_flows_ = 0;
  std::size_t packets_ = 0;
  std::size_t bytes_ = 0;
  std::size_t frames_ = 0;
  Losses losses_;
};

}  // namespace usbeth::net
