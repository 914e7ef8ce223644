#include "net/send_queue.hpp"

#include <algorithm>
#include <cstring>

namespace usbeth::net {
namespace {

constexpr std::size_t flow_buckets = 4096;
constexpr std::size_t many_packets = 2048;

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
  QueuedPacket* slot = takes_too_much(flow) ? nullptr : pool_.keep(read.size());
  const std::size_t segments = packet->segments_left();
  if (slot == nullptr) {
    losses_.overflow += segments;
    return;
  }
  slot->packet = *packet;
  slot->arrival = now;
  (flow.head == nullptr ? flow.head : flow.tail->next) = slot;
  flow.tail = slot;
  if (flow.packets++ == 0) ++busy_flows_;
  flow.bytes += static_cast<std::uint32_t>(packet->wire_bytes(segments));
  ++packets_;
  frames_ += segments;
  bytes_ += packet->wire_bytes(segments);
  if (!flow.listed) {
    flow.listed = true;
    flow.deficit = quantum_;
    new_flows_.push(flow);
  }
}

// The last of the room is kept for flows that have less than the average.
bool SendQueue::takes_too_much(const Flow& flow) const {
  return (packets_ >= many_packets && flow.packets * busy_flows_ >= packets_) ||
         (pool_.is_fuller_than(75) && flow.bytes * busy_flows_ >= bytes_);
}

const Outbound* SendQueue::front(Codel::TimePoint now) {
  while (new_flows_.first != nullptr || old_flows_.first != nullptr) {
    const bool is_new = new_flows_.first != nullptr;
    FlowList& list = is_new ? new_flows_ : old_flows_;
    Flow& flow = *list.first;
    if (flow.deficit <= 0) {
      flow.deficit += quantum_;
      old_flows_.push(list.pop());
      continue;
    }
    control_delay(flow, now);
    if (flow.head != nullptr) {
      current_ = &flow;
      return &flow.head->packet;
    }
    flow.codel.queue_emptied();
    list.pop();
    // One pass through the old flows keeps a flow from always counting as new.
    if (is_new) {
      old_flows_.push(flow);
    } else {
      flow.listed = false;
    }
  }
  return nullptr;
}

void SendQueue::control_delay(Flow& flow, Codel::TimePoint now) {
  while (flow.head != nullptr) {
    const Outbound& packet = flow.head->packet;
    // Never drop a flow's only frame, however long the other flows made it wait.
    const bool queued = flow.head != flow.tail || packet.segments_left() > 1;
    if (!flow.codel.should_drop(queued && now - flow.head->arrival > Codel::target, now)) return;
    if (mark_congestion(packet.frame(), packet.layout())) {
      ++losses_.marked;
      return;
    }
    ++losses_.delay;
    remove(flow, 1);
  }
}

bool SendQueue::consume(std::size_t segments) {
  Flow& flow = *current_;
  const Outbound& packet = flow.head->packet;
  flow.deficit -= static_cast<std::int32_t>(packet.wire_bytes(segments));
  return remove(flow, segments);
}

bool SendQueue::remove(Flow& flow, std::size_t segments) {
  QueuedPacket& slot = *flow.head;
  const std::size_t bytes = slot.packet.wire_bytes(segments);
  frames_ -= segments;
  bytes_ -= bytes;
  flow.bytes -= static_cast<std::uint32_t>(bytes);
  slot.packet.advance(segments);
  if (slot.packet.segments_left() != 0) return true;
  flow.head = slot.next;
  --packets_;
  if (--flow.packets == 0) --busy_flows_;
  pool_.give_back(slot);
  return false;
}

std::uint64_t SendQueue::clear() {
  const std::uint64_t removed = frames_;
  for (FlowList* list : {&new_flows_, &old_flows_}) {
    while (list->first != nullptr) {
      Flow& flow = list->pop();
      while (flow.head != nullptr) remove(flow, flow.head->packet.segments_left());
      flow = {};
    }
  }
  return removed;
}

}  // namespace usbeth::net
