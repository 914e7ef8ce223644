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

void Summariser::Tally::count_flight_to(Time now) {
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

  Tally& tally = endpoints_[event.endpoint];
  if (event.kind == UrbEvent::Kind::submitted) {
    submit(tally, event.id);
  } else if (event.kind == UrbEvent::Kind::completed) {
    complete(tally, event);
  } else {
    land(event.id);
    count_error(tally.summary, event.status);
  }
}

std::optional<Summariser::Flight> Summariser::land(std::uint64_t id) {
  const auto node = flights_.extract(id);
  if (!node) return std::nullopt;
  node.mapped().tally->count_flight_to(now_);
  --node.mapped().tally->in_flight;
  return node.mapped();
}

void Summariser::submit(Tally& tally, std::uint64_t id) {
  auto lost = land(id);
  if (flights_.size() == most_in_flight) lost = land(flights_.begin()->first);
  if (lost) ++lost->tally->summary.counts.unseen_completions;
  flights_[id] = {now_, &tally};
  tally.count_flight_to(now_);
  tally.summary.most_in_flight = std::max(tally.summary.most_in_flight, ++tally.in_flight);
  ++tally.summary.counts.submitted;
}

void Summariser::complete(Tally& tally, const UrbEvent& event) {
  EndpointSummary& summary = tally.summary;
  const auto flight = land(event.id);
  ++summary.counts.completed;
  summary.counts.bytes += event.length;
  if (!flight) ++summary.counts.unseen_submissions;
  if (event.status == -ENOENT || event.status == -ECONNRESET) {
    ++summary.counts.cancelled;
  } else if (event.status != 0) {
    count_error(summary, event.status);
  } else {
    summary.size_bytes.add(event.length);
    if (flight) summary.completion_us.add(whole_us(now_ - flight->since));
    if (tally.last_success) summary.spacing_us.add(whole_us(now_ - *tally.last_success));
    tally.last_success = now_;
  }
}

Summary Summariser::summary(std::optional<Time> length) const {
  Summary result{.seconds = std::chrono::duration<double>(length.value_or(now_)).count()};
  for (const auto& [endpoint, running] : endpoints_) {
    Tally tally = running;
    tally.count_flight_to(now_);
    if (now_ > Time{}) {
      tally.summary.mean_in_flight = tally.flight_us / static_cast<double>(now_.count());
    }
    result.endpoints[endpoint] = std::move(tally.summary);
  }
  return result;
}

}  // namespace usbeth::trace
