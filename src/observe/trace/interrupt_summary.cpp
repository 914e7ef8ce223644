#include "trace/interrupt_summary.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace usbeth::trace {
namespace {

constexpr std::uint32_t irq_wake_thread = 2;
// Far more than a driver has. It bounds the memory where no packet ever comes.
constexpr std::size_t most_waiting_urbs = 4096;
// After the trace's start or a gap in it, for as long as unseen URBs may upset the order.
constexpr std::chrono::milliseconds settling_time{200};

std::uint64_t nanoseconds_between(Nanos start, Nanos end) {
  return static_cast<std::uint64_t>(std::max(end - start, Nanos{}).count());
}

bool receives_packets(const CpuEvent& event) {
  const Endpoint endpoint = event.endpoint();
  return endpoint.in && endpoint.type == TransferType::bulk;
}

}  // namespace

CoreSteps InterruptSummary::totals() const {
  CoreSteps all;
  for (const auto& [cpu, steps] : cpus) {
    all.interrupts += steps.interrupts;
    all.completions += steps.completions;
    all.packets += steps.packets;
    all.processed += steps.processed;
  }
  return all;
}

void InterruptSummariser::add(const CpuEvent& event) {
  using enum CpuEvent::Kind;
  if (!began_ || event.kind == lost) began_ = event.time;
  switch (event.kind) {
    case interrupt_entry:
      ++summary_.cpus[event.cpu].interrupts;
      close_interrupt(event.cpu);
      latest_[event.cpu] = {event.time};
      break;
    case interrupt_exit:
      return leave_interrupt(event);
    case urb_completed:
      return complete(event);
    case urb_submitted:
      if (receives_packets(event)) replace_oldest();
      break;
    case packet_queued:
    case packet_passed:
      return hand_over(event);
    case packet_processed:
      ++summary_.cpus[event.cpu].processed;
      break;
    case lost:
      latest_.erase(event.cpu);
      give_up_on(completed_, completed_.size());
      give_up_on(replaced_, replaced_.size());
      break;
    case softirq_entry:
    case softirq_exit:
    case task_switch:
      break;
  }
}

InterruptSummary InterruptSummariser::finish() {
  while (!latest_.empty()) close_interrupt(latest_.begin()->first);
  return std::move(summary_);
}

void InterruptSummariser::close_interrupt(unsigned cpu) {
  const auto node = latest_.extract(cpu);
  if (!node) return;
  summary_.urbs_per_interrupt.add(node.mapped().urbs);
  if (node.mapped().urbs == 0) ++summary_.interrupts_without_urb;
}

void InterruptSummariser::leave_interrupt(const CpuEvent& event) {
  const auto found = latest_.find(event.cpu);
  if (found == latest_.end() || !std::exchange(found->second.running, false)) return;
  summary_.duration_ns.add(nanoseconds_between(found->second.entered, event.time));
  if (event.value != irq_wake_thread) return;
  summary_.threaded = true;
  woke_thread_ = event.cpu;
}

void InterruptSummariser::complete(const CpuEvent& event) {
  ++summary_.cpus[event.cpu].completions;
  auto cause = latest_.find(event.cpu);
  if (cause == latest_.end() || !cause->second.running) {
    cause = woke_thread_ ? latest_.find(*woke_thread_) : latest_.end();
  }
  ReceivedUrb urb{.has_data = event.value != 0, .completed = event.time};
  if (cause == latest_.end()) {
    ++summary_.completions_without_interrupt;
  } else {
    ++cause->second.urbs;
    urb.interrupted = cause->second.entered;
    summary_.to_completion_ns.add(nanoseconds_between(cause->second.entered, event.time));
  }
  if (!summary_.has_interface || !receives_packets(event)) return;
  if (completed_.size() == most_waiting_urbs) give_up_on(completed_, 1);
  completed_.push_back(urb);
}

void InterruptSummariser::replace_oldest() {
  new_run_ = true;
  if (completed_.empty()) return;
  if (const ReceivedUrb& urb = completed_.front(); urb.first_packet && !replaces_first_) {
    count_urb(urb, urb.first_packet);
  } else {
    if (replaced_.size() == most_waiting_urbs) give_up_on(replaced_, 1);
    replaced_.push_back(urb);
  }
  completed_.pop_front();
}

void InterruptSummariser::hand_over(const CpuEvent& event) {
  ++summary_.cpus[event.cpu].packets;
  replaces_first_ = event.kind == CpuEvent::Kind::packet_queued;
  if (!replaces_first_ && event.time < began_.value_or(event.time) + settling_time) {
    // Those submissions replaced URBs from before the trace, and these still wait.
    completed_.insert(completed_.begin(), replaced_.begin(), replaced_.end());
  } else {
    for (const ReceivedUrb& urb : replaced_) {
      count_urb(urb, replaces_first_ ? std::optional(event.time) : std::nullopt);
    }
  }
  replaced_.clear();
  // The run before this one belonged to the URBs that have been replaced since.
  const bool new_run = std::exchange(new_run_, false);
  for (ReceivedUrb& urb : std::views::reverse(completed_)) {
    if (urb.first_packet && !new_run) break;
    urb.first_packet = event.time;
  }
}

void InterruptSummariser::count_urb(const ReceivedUrb& urb, std::optional<Nanos> packet) {
  if (!urb.has_data) return;
  if (!packet) {
    ++summary_.urbs_without_packet;
    return;
  }
  summary_.completion_to_stack_ns.add(nanoseconds_between(urb.completed, *packet));
  if (urb.interrupted) summary_.to_stack_ns.add(nanoseconds_between(*urb.interrupted, *packet));
}

void InterruptSummariser::give_up_on(std::deque<ReceivedUrb>& urbs, std::size_t count) {
  for (; count != 0; --count, urbs.pop_front()) count_urb(urbs.front(), std::nullopt);
}

}  // namespace usbeth::trace
