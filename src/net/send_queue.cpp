#include "net/send_queue.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "net/vxlan.hpp"

namespace usbeth::net {
namespace {

constexpr std::size_t flow_buckets = 4096;

}  // namespace

void SendQueue::FlowList::push(Flow& flow) {
  flow.next = nullptr;
  (first == nullptr ? first : last->next) = &flow;
  last = &flow;
}

SendQueue::Flow& SendQueue::FlowList::pop() {
  Flow& flow = *first;
  first = flow.next;
  return flow;
}

SendQueue::SendQueue(std::uint64_t hash_seed) : seed_(hash_seed), flows_(flow_buckets) {}

void SendQueue::admit(Bytes read, Codel::TimePoint now) {
  VirtioHeader header;
  std::optional<Outbound> packet;
  if (const MutableBytes place = inbox();
      read.size() >= sizeof header && read.size() <= place.size()) {
    if (read.data() != place.data()) std::memcpy(place.data(), read.data(), read.size());
    std::memcpy(&header, place.data(), sizeof header);
    packet = Outbound::inspect(header, place.first(read.size()).subspan(sizeof header));
  }
  if (!packet) {
    ++losses_.malformed;
    return;
  }

  const Bytes frame = packet->frame();
  Flow& flow = flows_[flow_hash(frame, packet->layout(), seed_) % flow_buckets];
  note_kind(*packet, flow, now);
  // The last of the room is kept for flows that have less than the average.
  const bool takes_too_much = is_full() && std::uint64_t{flow.bytes} * busy_flows_ >= bytes_;
  QueuedPacket* slot = takes_too_much ? nullptr : pool_.keep(read.size());
  const std::size_t segments = packet->segments_left();
  if (slot == nullptr) {
    losses_.overflow += segments;
    return;
  }
  slot->packet = *packet;
  slot->arrival = now;
  if (flow.head == nullptr) activate(flow);
  (flow.head == nullptr ? flow.head : flow.tail->next) = slot;
  flow.tail = slot;
  const std::size_t bytes = packet->wire_bytes(segments);
  flow.bytes += static_cast<std::uint32_t>(bytes);
  frames_ += segments;
  bytes_ += bytes;
  if (!packet->layout().has_tcp_header()) datagram_bytes_ += bytes;
  if (is_full()) compact();
}

void SendQueue::note_kind(const Outbound& packet, const Flow& flow, Codel::TimePoint now) {
  constexpr std::size_t longest_message = 1000;
  constexpr std::uint8_t own_ttl = 64;  // Linux's default, which no router has lowered
  const Bytes frame = packet.frame();
  const Layout& layout = packet.layout();
  if (layout.has_tcp_header()) {
    if (layout.payload == frame.size()) return;
    if (frame[layout.network + (layout.ipv6 ? ipv6::hop_limit : ipv4::ttl)] != own_ttl)
      last_routed_tcp_ = now;
  } else if (frame.size() > longest_message && vxlan_headers(frame, layout) != 0) {
    last_routed_tcp_ = now;
  }
  if (flow.head != nullptr || frame.size() > longest_message) return;
  last_message_ = now;
  ++messages_;
}

// As in Linux's fq, an idle flow keeps what is left of its turn. fq_codel would make a call's next
// packet wait for a whole round. Nobody gets more than one quantum in a round.
void SendQueue::activate(Flow& flow) {
  if (sent_ - flow.refilled_at >= busy_flows_ * quantum() || flow.refilled_at == 0) {
    flow.deficit = 0;
    refill(flow);
  }
  (flow.deficit > 0 ? new_flows_ : old_flows_).push(flow);
  ++busy_flows_;
}

void SendQueue::refill(Flow& flow) {
  flow.deficit += quantum_;
  flow.refilled_at = ++sent_;
}

// A few packets of a slow flow could otherwise keep every block of the pool in use.
void SendQueue::compact() {
  const std::optional<std::size_t> block = pool_.sparse_block();
  if (!block) return;
  for (const FlowList* list : {&new_flows_, &old_flows_}) {
    for (Flow* flow = list->first; flow != nullptr; flow = flow->next) {
      for (QueuedPacket** link = &flow->head; *link != nullptr; link = &(*link)->next) {
        if ((*link)->block == *block) *link = pool_.move(**link);
        flow->tail = *link;
      }
    }
  }
}

const Outbound* SendQueue::front(Codel::TimePoint now) {
  while (busy_flows_ != 0) {
    current_ = new_flows_.first != nullptr ? &new_flows_ : &old_flows_;
    Flow& flow = *current_->first;
    if (flow.deficit <= 0) {
      refill(flow);
      old_flows_.push(current_->pop());
      continue;
    }
    control_delay(flow, now);
    return &flow.head->packet;
  }
  return nullptr;
}

void SendQueue::control_delay(Flow& flow, Codel::TimePoint now) {
  for (;;) {
    const Outbound& packet = flow.head->packet;
    // Never drop a flow's only frame, however long the other flows made it wait.
    const bool queued = flow.head != flow.tail || packet.segments_left() > 1;
    const bool late = queued && now - flow.head->arrival > Codel::target &&
                      (!spares_datagrams_ || packet.layout().has_tcp_header());
    if (!flow.codel.should_drop(late, now)) return;
    if (mark_congestion(packet.frame(), packet.layout())) {
      ++losses_.marked;
      return;
    }
    ++losses_.delay;
    remove(1);
  }
}

bool SendQueue::consume(std::size_t segments) {
  Flow& flow = *current_->first;
  const std::size_t bytes = flow.head->packet.wire_bytes(segments);
  flow.deficit -= static_cast<std::int32_t>(bytes);
  sent_ += bytes;
  flow.refilled_at += bytes;  // only what the others send makes a round
  return remove(segments);
}

void SendQueue::drop_too_long() {
  const std::size_t segments = current_->first->head->packet.segments_left();
  losses_.too_long += segments;
  remove(segments);
}

// From the first packet of the current list's first flow.
bool SendQueue::remove(std::size_t segments) {
  Flow& flow = *current_->first;
  QueuedPacket& slot = *flow.head;
  const std::size_t bytes = slot.packet.wire_bytes(segments);
  frames_ -= segments;
  bytes_ -= bytes;
  if (!slot.packet.layout().has_tcp_header()) datagram_bytes_ -= bytes;
  flow.bytes -= static_cast<std::uint32_t>(bytes);
  slot.packet.advance(segments);
  if (slot.packet.segments_left() != 0) return true;
  flow.head = slot.next;
  pool_.give_back(slot);
  if (flow.head == nullptr) {
    flow.codel.queue_emptied();
    current_->pop();
    --busy_flows_;
  }
  return false;
}

std::uint64_t SendQueue::clear() {
  const std::uint64_t removed = frames_;
  for (FlowList* list : {&new_flows_, &old_flows_}) {
    current_ = list;
    while (list->first != nullptr) remove(list->first->head->packet.segments_left());
  }
  return removed;
}

}  // namespace usbeth::net
