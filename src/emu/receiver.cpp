#include "emu/receiver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "emu/packet.hpp"

namespace usbeth::emu {
namespace {

constexpr std::size_t largest_wire_frame = 16 * 1024;
constexpr std::size_t min_wire_queue_frames = 64;
// Per advance(), so that a flood cannot keep the caller from the host's requests.
constexpr int far_end_batch = 64;
// The most that packing adds to a frame, on a chip that has an aggregate limit.
constexpr std::size_t packing_overhead = 32;

}  // namespace

Receiver::Receiver(Core& core, const MacSettings& settings, FarEnd& far_end, Endpoint& endpoint)
    : core_(core), settings_(settings), far_end_(far_end), endpoint_(endpoint) {
  if (core.options.generate) generator_.emplace(*core.options.generate, core.reporter.counters);
}

void Receiver::link_changed(unsigned wire_rate) {
  constexpr std::size_t bytes_per_millisecond_and_mbit = 125;
  core_.reporter.counters.drops.rx_no_link += wire_.queue().clear();
  wire_.set_rate(wire_rate);
  wire_capacity_ =
      (wire_rate != 0 ? wire_rate : core_.phy.link().speed) * bytes_per_millisecond_and_mbit;
  paused_ = generating_ = false;
  grace_period_.reset();
}

void Receiver::advance() {
  if (settings_.rx_missing_step.empty() || endpoint_.empty()) grace_period_.reset();
  if (generator_ && generator_runs()) return generate();
  // Frames that piled up while the caller was late would have kept a busy wire busy. Dating
  // them all from now would idle the wire and overflow its queue instead.
  sent_at_ = left_busy_at_.value_or(core_.now);
  take_arrivals();
  read_far_end_batch();
  if (!far_end_has_more_ || !left_busy_at_) {
    left_busy_at_ = wire_.queue().empty() ? std::nullopt : std::optional(core_.now);
  }
  feed_host(core_.now);
}

std::optional<TimePoint> Receiver::deadline() const {
  if (far_end_has_more_) return core_.now;
  if (generating_ && generator_->has_unseen()) return core_.now;
  if (generating_ && !paused_ && !wire_.queue().empty()) {
    if (waiting_until_) return *waiting_until_ + Wire::batch;
    return wire_.has_arrival(core_.now) ? core_.now : wire_.front_arrival() + Wire::batch;
  }
  return earliest(paused_ ? std::nullopt : wire_.deadline(),
                  endpoint_.empty() ? std::nullopt : timer_deadline());
}

bool Receiver::generator_runs() {
  if (generator_->exhausted() && wire_.queue().empty()) {
    generator_.reset();
    generating_ = false;
  } else if (!generating_ && core_.phy.link().up() && settings_.rx_missing_step.empty() &&
             passes_filter(generator_->sample()) && !endpoint_.empty()) {
    generating_ = true;
    wire_.hold_until(core_.now);
  }
  return generating_;
}

// Catches up in short turns, between which the host's transfers come and go.
void Receiver::generate() {
  constexpr int fills_per_turn = 8;
  generator_->begin_turn(core_.now, endpoint_.size());
  waiting_until_.reset();
  for (int fill = 0; fill < fills_per_turn; ++fill) {
    generator_->fill(wire_.queue());
    take_arrivals();
    if (!wire_.queue().empty()) break;
  }
  sent_at_ = {};  // the far end's other frames slip into the stream, and leave no gap
  read_far_end_batch();
  generator_->fill(wire_.queue());
  left_busy_at_.reset();
  const bool behind = !paused_ && wire_.has_arrival(core_.now);
  feed_host(behind ? wire_.front_arrival() : core_.now);
  generator_->end_turn(endpoint_.size());
}

bool Receiver::waits_for_late_host(TimePoint arrival) {
  const auto lost_at = generator_->drop_time(arrival);
  if (lost_at && *lost_at <= core_.now) return false;
  waiting_until_ = lost_at;
  return true;
}

void Receiver::read_far_end_batch() {
  int budget = far_end_batch;
  for (; budget > 0 && read_far_end(); --budget) take_arrivals();
  far_end_has_more_ = budget == 0;
}

// Half a queue is enough to keep the wire busy until the next advance().
bool Receiver::holds_far_end() const {
  return core_.options.holds_far_end && wire_.backlog_bytes() > wire_capacity_ / 2;
}

bool Receiver::read_far_end() {
  if (holds_far_end()) return false;
  FrameQueue& queue = wire_.queue();
  const MutableBytes room = queue.prepare(largest_wire_frame);
  std::size_t size = far_end_.read(room);
  if (size == 0) return false;
  for (; size < min_frame_size; ++size) room[size] = 0;

  Counters::Drops& drops = core_.reporter.counters.drops;
  if (!core_.phy.link().up()) {
    ++drops.rx_no_link;
  } else if (!core_.options.holds_far_end && queue.frames() >= min_wire_queue_frames &&
             wire_.backlog_bytes() + size > wire_capacity_) {
    ++drops.rx_wire_queue;
  } else {
    queue.commit(size, sent_at_);
  }
  return true;
}

void Receiver::take_arrivals() {
  core_.sent_pause = core_.owes_pause_release();
  const bool may_pause = settings_.sends_pause && settings_.rx_missing_step.empty();
  if (paused_) {
    feed_host(core_.now);
    if (may_pause && core_.rx_fifo.bytes() > fifo_size / 2) return;
    paused_ = false;
    wire_.hold_until(core_.now);
  }
  while (wire_.has_arrival(core_.now)) {
    const TimePoint arrival = wire_.front_arrival();
    const Bytes frame = wire_.queue().front();
    feed_host(arrival);
    if (core_.rx_fifo.bytes() + frame.size() > fifo_size) {
      if (generating_ && waits_for_late_host(arrival)) return;
      if (may_pause) {
        paused_ = core_.sent_pause = true;
        ++core_.reporter.counters.pause_frames;
        return;
      }
    }
    admit(frame, arrival);
    wire_.pop();
  }
}

bool Receiver::passes_filter(Bytes frame) const {
  if (is_broadcast(frame)) return settings_.accept_broadcast;
  if (is_group_addressed(frame)) {
    return (settings_.accept_multicast >> multicast_hash(frame) & 1) != 0;
  }
  return settings_.accept_all_unicast ||
         (settings_.accept_own && std::ranges::equal(frame.first(6), settings_.address));
}

void Receiver::admit(Bytes frame, TimePoint arrival) {
  Counters::Drops& drops = core_.reporter.counters.drops;
  if (!settings_.rx_missing_step.empty()) {
    ++drops.rx_stopped;
    // A fault can hold a correct driver for seconds in the middle of stopping the chip.
    if (settings_.rx_stopped_itself || core_.reporter.has_any_fault()) grace_period_.reset();
    if (!endpoint_.empty() && grace_period_.refused(arrival)) {
      core_.reporter.violate(
          ViolationKind::missing_step,
          fmt::format("the host waits for frames, but first must {}", settings_.rx_missing_step));
    }
  } else if (!passes_filter(frame)) {
    ++drops.rx_filter;
  } else if (frame.size() > settings_.max_rx_frame) {
    ++drops.rx_too_long;
  } else if (core_.rx_fifo.bytes() + frame.size() > fifo_size) {
    ++drops.rx_fifo;
  } else {
    copy_bytes(frame, core_.rx_fifo.prepare(frame.size()));
    core_.rx_fifo.commit(frame.size(), arrival);
    Received& received = core_.received;
    ++(!is_group_addressed(frame) ? received.unicast
       : is_broadcast(frame)      ? received.broadcast
                                  : received.multicast);
  }
}

void Receiver::feed_host(TimePoint time) {
  while (!endpoint_.empty()) {
    if (!core_.aggregate.closed) gather(time);
    if (!core_.aggregate.closed) return;
    send_aggregate();
    if (generating_) generator_->completed(time);
  }
}

void Receiver::gather(TimePoint time) {
  Aggregate& aggregate = core_.aggregate;
  FrameQueue& fifo = core_.rx_fifo;
  bool full = false;
  while (!full && !fifo.empty()) {
    const Bytes frame = fifo.front();
    full = aggregate.frames != 0 &&
           aggregate.gathered() + frame.size() + packing_overhead >= settings_.aggregate_limit;
    if (full) break;
    if (aggregate.frames == 0 || core_.options.rx_timer_restarts) timer_start_ = fifo.front_time();
    core_.function->pack(frame, aggregate);
    ++aggregate.frames;
    fifo.pop();
    full = aggregate.gathered() >= settings_.aggregate_size;
  }
  const auto expiry = timer_deadline();
  if (full || (expiry && *expiry <= time)) {
    core_.function->finish(aggregate);
    aggregate.closed = true;
    if (to_damage_ != 0) {
      damage_aggregate();
    } else if (is_garbled()) {
      garble_aggregate();
    }
  }
}

void Receiver::corrupt() { to_damage_ = 5; }

// Only in ways that show in the framing: no driver could notice a changed payload whose checksum
// the chip has reported as good.
void Receiver::damage_aggregate() {
  Aggregate& aggregate = core_.aggregate;
  const MutableBytes bytes = aggregate.bytes();
  switch (--to_damage_) {
    case 4:  // lengths and offsets that point past the end
      std::ranges::fill(bytes.first(4), 0xff);
      std::ranges::fill(bytes.last(8), 0xff);
      break;
    case 3:  // cut within the last frame, or within what describes it
      aggregate.cut_to(bytes.size() - 21);
      break;
    case 2:
      aggregate.cut_to(3);
      break;
    case 1:
      std::ranges::fill(bytes, 0);
      break;
    default:
      std::ranges::fill(bytes, Aggregate::filler);
      core_.reporter.cleared(FaultKind::corrupt_rx);
  }
  core_.reporter.counters.drops.rx_corrupted += std::exchange(aggregate.frames, 0);
}

bool Receiver::is_garbled() const {
  const Reporter& reporter = core_.reporter;
  return reporter.has_fault(FaultKind::garbled_rx) ||
         reporter.has_fault(FaultKind::garbled_rx_until_reset) ||
         reporter.has_fault(FaultKind::garbled_rx_until_replug);
}

// Every length and offset then points past the end.
void Receiver::garble_aggregate() {
  std::ranges::fill(core_.aggregate.bytes(), 0xff);
  core_.reporter.counters.drops.rx_corrupted += std::exchange(core_.aggregate.frames, 0);
}

std::optional<TimePoint> Receiver::timer_deadline() const {
  if (core_.aggregate.frames == 0 || !settings_.aggregate_timer) return std::nullopt;
  return timer_start_ + *settings_.aggregate_timer;
}

// USB's rules: only a short packet ends an aggregate. One that fills the buffer with whole
// packets runs on into the next transfer, if only with a packet of length zero; a packet that
// does not fit is babble.
void Receiver::send_aggregate() {
  Aggregate& aggregate = core_.aggregate;
  const Bytes rest = aggregate.bytes().subspan(aggregate.sent);
  const std::size_t room = endpoint_.front().length;
  const bool whole_packets = room % bulk_packet_size(core_.options.usb) == 0;

  if (rest.size() > room && aggregate.sent == 0) {
    core_.reporter.violate(
        ViolationKind::rx_buffer_too_small,
        fmt::format("the chip's settings let it gather {} bytes for a transfer of {}", rest.size(),
                    room));
  }
  if (rest.size() > room && !whole_packets) {
    endpoint_.complete(UsbStatus::babble, rest.first(room));
    core_.flush_usb_fifo();
    return;
  }
  core_.reporter.counters.rx_frames += std::exchange(aggregate.frames, 0);
  endpoint_.complete(UsbStatus::ok, rest.first(std::min(room, rest.size())));
  if (rest.size() >= room && whole_packets) {
    aggregate.sent += room;
  } else {
    aggregate.clear();
  }
}

}  // namespace usbeth::emu
