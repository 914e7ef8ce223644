// A URB is known by its address, which the kernel reuses as soon as it has completed. So only
// the URBs in flight are remembered, and an address that turns up twice shows a lost event.
#include "trace/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "usbeth/error.hpp"

namespace usbeth::trace {
namespace {

// See Documentation/driver-api/usb/error-codes.rst in Linux.
const char* cause_of_status(int status) {
  switch (status) {
    case -EPIPE:
      return "stall";
    case -EOVERFLOW:
      return "babble";
    case -EPROTO:
    case -EILSEQ:
    case -ETIME:
      return "protocol";
    case -ENODEV:
    case -ESHUTDOWN:
      return "device_gone";
    case -EREMOTEIO:
      return "short";
    case -ENOMEM:
      return "no_memory";
    default:
      return "other";
  }
}

void count_error(EndpointSummary& summary, int status) {
  ++summary.counts.errors;
  ++summary.errors[cause_of_status(status)];
}

std::uint64_t whole_us(Time time) { return static_cast<std::uint64_t>(time.count()); }

}  // namespace

std::string_view name_of(TransferType type) {
  constexpr std::array names{"isochronous", "interrupt", "control", "bulk"};
  return names.at(static_cast<std::size_t>(type));
}

UrbCounts Summary::totals() const {
  UrbCounts all;
  for (const auto& [endpoint, summary] : endpoints) {
    for (const auto count :
         {&UrbCounts::submitted, &UrbCounts::completed, &UrbCounts::cancelled, &UrbCounts::errors,
          &UrbCounts::bytes, &UrbCounts::unseen_submissions, &UrbCounts::unseen_completions}) {
      all.*count += summary.counts.*count;
    }
  }
  return all;
}

void Summariser::EndpointState::count_flight_to(Time now) {
  flight_us += static_cast<double>(in_flight) * static_cast<double>((now - counted_to).count());
  counted_to = now;
}

void Summariser::add(const UrbEvent& event) {
  if (endpoints_.size() == most_endpoints && !endpoints_.contains(event.endpoint)) {
    throw Error(fmt::format("it has more than {} endpoints", most_endpoints));
  }
  // Cores stamp their events slightly out of order; a longer step back means the clock was set.
  const Time step = event.time - last_stamp_.value_or(event.time);
  if (step >= Time{} || step < -std::chrono::seconds(1)) last_stamp_ = event.time;
  now_ += std::clamp(step, Time{}, Time::max() - now_);

  EndpointState& state = endpoints_[event.endpoint];
  if (event.kind == UrbEvent::Kind::submitted) {
    submit(state, event.id);
  } else if (event.kind == UrbEvent::Kind::completed) {
    complete(state, event);
  } else {
    take_pending(event.id);
    count_error(state.summary, event.status);
  }
}

std::optional<Summariser::PendingUrb> Summariser::take_pending(std::uint64_t id) {
  const auto node = pending_.extract(id);
  if (!node) return std::nullopt;
  node.mapped().state->count_flight_to(now_);
  --node.mapped().state->in_flight;
  return node.mapped();
}

void Summariser::submit(EndpointState& state, std::uint64_t id) {
  auto lost = take_pending(id);
  if (pending_.size() == most_in_flight) lost = take_pending(pending_.begin()->first);
  if (lost) ++lost->state->summary.counts.unseen_completions;
  pending_[id] = {now_, &state};
  state.count_flight_to(now_);
  state.summary.most_in_flight = std::max(state.summary.most_in_flight, ++state.in_flight);
  ++state.summary.counts.submitted;
}

void Summariser::complete(EndpointState& state, const UrbEvent& event) {
  EndpointSummary& summary = state.summary;
  const auto urb = take_pending(event.id);
  ++summary.counts.completed;
  summary.counts.bytes += event.length;
  if (!urb) ++summary.counts.unseen_submissions;
  if (event.status == -ENOENT || event.status == -ECONNRESET) {
    ++summary.counts.cancelled;
  } else if (event.status != 0) {
    count_error(summary, event.status);
  } else {
    summary.size_bytes.add(event.length);
    if (urb) summary.completion_us.add(whole_us(now_ - urb->since));
    if (state.last_success) summary.spacing_us.add(whole_us(now_ - *state.last_success));
    state.last_success = now_;
  }
}

Summary Summariser::summary(std::optional<Time> length) const {
  Summary result{.seconds = std::chrono::duration<double>(length.value_or(now_)).count()};
  for (const auto& [endpoint, running] : endpoints_) {
    EndpointState state = running;
    state.count_flight_to(now_);
    if (now_ > Time{}) {
      state.summary.mean_in_flight = state.flight_us / static_cast<double>(now_.count());
    }
    result.endpoints[endpoint] = std::move(state.summary);
  }
  return result;
}

}  // namespace usbeth::trace
