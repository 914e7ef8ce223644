#include "net/send_queue.hpp"

#include <cstring>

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

SendQueue::SendQueue(std::uint64_t hash_seed)
    : seed_(hash_seed), inbox_(pool_.take(PacketPool::largest)), flows_(flow_buckets) {
  fattest_.fill(flows_.data());
}

void SendQueue::admit(MutableBytes read, Codel::TimePoint now) {
  VirtioHeader header;
  std::optional<Outbound> packet;
  if (read.size() >= sizeof header) {
    std::memcpy(&header, read.data(), sizeof header);
    packet = Outbound::inspect(header, read.subspan(sizeof header));
  }
  if (!packet) {
    ++losses_.malformed;
    return;
  }

  const Bytes frame = packet->frame();
  const std::size_t size_class = PacketPool::class_for(frame.size());
  QueuedPacket* slot = &make_room(size_class);
  if (size_class == PacketPool::largest && read.data() == inbox().data()) {
    std::swap(slot, inbox_);
  } else {
    std::memcpy(slot->storage.data(), frame.data(), frame.size());
    packet->move_to(slot->storage.data());
  }
  slot->packet = *packet;
  slot->arrival = now;
  slot->next = nullptr;
  frames_ += packet->segments_left();
  bytes_ += packet->wire_bytes(packet->segments_left());

  Flow& flow = flows_[flow_hash(frame, packet->layout(), seed_) % flow_buckets];
  (flow.head == nullptr ? flow.head : flow.tail->next) = slot;
  flow.tail = slot;
  if (++flow.slots[size_class] >= fattest_[size_class]->slots[size_class]) {
    fattest_[size_class] = &flow;
  }
  if (!flow.listed) {
    flow.listed = true;
    flow.deficit = quantum_;
    new_flows_.push(flow);
  }
}

// The loop ends: taking a class's last slot leaves fattest_ on a flow that holds one, and the class
// stays full only until a flow frees one.
QueuedPacket& SendQueue::make_room(std::size_t size_class) {
  for (;;) {
    if (QueuedPacket* slot = pool_.take(size_class)) return *slot;
    losses_.overflow += remove_head(*fattest_[size_class]);
  }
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
  current_->deficit -= static_cast<std::int32_t>(current_->head->packet.wire_bytes(segments));
  return remove(*current_, segments);
}

bool SendQueue::remove(Flow& flow, std::size_t segments) {
  QueuedPacket& slot = *flow.head;
  frames_ -= segments;
  bytes_ -= slot.packet.wire_bytes(segments);
  slot.packet.advance(segments);
  if (slot.packet.segments_left() != 0) return true;
  flow.head = slot.next;
  --flow.slots[slot.size_class];
  pool_.give_back(slot);
  return false;
}

std::size_t SendQueue::remove_head(Flow& flow) {
  const std::size_t segments = flow.head->packet.segments_left();
  remove(flow, segments);
  return segments;
}

std::uint64_t SendQueue::clear() {
  std::uint64_t removed = 0;
  for (FlowList* list : {&new_flows_, &old_flows_}) {
    while (list->first != nullptr) {
      Flow& flow = list->pop();
      while (flow.head != nullptr) removed += remove_head(flow);
      flow = {};
    }
  }
  return removed;
}

}  // namespace usbeth::net
