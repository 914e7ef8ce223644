// Where packets wait for a URB: fair queueing with delay control, after RFC 8290.
//
// A TAP frees a socket as soon as it has a packet, so the queue has to be managed here. Flows take
// turns, and one that has not had its share goes first. Unlike Linux's fq_codel, this one works in
// segments: telling a sender to slow down costs one frame, not 64 KiB.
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
    std::uint64_t too_long = 0;
    std::uint64_t marked = 0;  // marked with ECN instead of dropped
  };

  explicit SendQueue(std::uint64_t hash_seed);

  // The bytes that a flow may send at a time.
  void set_quantum(std::size_t bytes) { quantum_ = static_cast<std::int32_t>(bytes); }
  std::size_t quantum() const { return static_cast<std::size_t>(quantum_); }
  // While senders of datagrams are held back, dropping some would not shorten the queue.
  void set_spares_datagrams(bool on) { spares_datagrams_ = on; }

  // Takes a packet, virtio header first. One that was read into inbox() is not copied.
  MutableBytes inbox() const { return pool_.inbox(); }
  void admit(Bytes read, Codel::TimePoint now);

  // The packet to send from, or null. It stays at the front until consume() takes all of it.
  const Outbound* front(Codel::TimePoint now);
  // Takes segments from that packet, and says whether any are left.
  bool consume(std::size_t segments);
  // Drops the rest of that packet.
  void drop_too_long();

  // Empties the queue, and returns the number of frames.
  std::uint64_t clear();

  // What waits, as wire frames.
  std::size_t bytes() const { return bytes_; }
  std::size_t frames() const { return frames_; }
  // The part of bytes() that is not TCP, and so may not slow down for a drop.
  std::size_t datagram_bytes() const { return datagram_bytes_; }
  // The next packet might be dropped for want of memory.
  bool is_full() const { return pool_.is_fuller_than(full_percent); }
  const Losses& losses() const { return losses_; }

  // When an idle flow last sent something short, other than a bare ACK: a request or an answer.
  Codel::TimePoint last_message() const { return last_message_; }
  std::uint64_t messages() const { return messages_; }
  // When data last came from a TCP sender that may not be this machine: routed, or in a tunnel.
  Codel::TimePoint last_routed_tcp() const { return last_routed_tcp_; }

 private:
  static constexpr unsigned full_percent = 90;

  struct Flow {
    QueuedPacket* head = nullptr;
    QueuedPacket* tail = nullptr;
    Flow* next = nullptr;
    std::uint64_t refilled_at = 0;  // `sent_` at the time, plus its own bytes since
    std::int32_t deficit = 0;
    std::uint32_t bytes = 0;
    Codel codel;
  };
  struct FlowList {
    Flow* first = nullptr;
    Flow* last = nullptr;
    void push(Flow& flow);
    Flow& pop();
  };

  void note_kind(const Outbound& packet, const Flow& flow, Codel::TimePoint now);
  void activate(Flow& flow);
  void refill(Flow& flow);
  void compact();
  void control_delay(Flow& flow, Codel::TimePoint now);
  bool remove(std::size_t segments);

  std::uint64_t seed_;
  PacketPool pool_;
  std::vector<Flow> flows_;
  FlowList new_flows_;
  FlowList old_flows_;
  FlowList* current_ = nullptr;  // its first flow is the one that front() chose
  std::int32_t quantum_ = 16384;
  bool spares_datagrams_ = false;
  std::uint64_t messages_ = 0;
  std::uint64_t sent_ = 0;  // bytes so far
  Codel::TimePoint last_message_ = Codel::TimePoint::min();
  Codel::TimePoint last_routed_tcp_ = Codel::TimePoint::min();

  std::size_t busy_flows_ = 0;
  std::size_t bytes_ = 0;
  std::size_t datagram_bytes_ = 0;
  std::size_t frames_ = 0;
  Losses losses_;
};

}  // namespace usbeth::net
