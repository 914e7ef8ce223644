#include "rig/tracer.hpp"

#include <map>
#include <tuple>

#include "trace/live_trace.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

// An adapter may have several bulk endpoints each way, but only one carries its traffic.
std::optional<result::EndpointTrace> busiest_bulk(const trace::Summary& summary, bool in,
                                                  const result::Traffic& traffic) {
  std::optional<result::EndpointTrace> busiest;
  for (const auto& [endpoint, each] : summary.endpoints) {
    if (endpoint.type != trace::TransferType::bulk || endpoint.in != in) continue;
    const auto urbs = each.counts.completed - each.counts.cancelled;
    if (busiest && busiest->urbs >= urbs) continue;
    busiest = {.urbs = urbs,
               .bytes = each.counts.bytes,
               .frames = traffic.frames,
               .errors = summary.has_status ? std::optional(each.counts.errors) : std::nullopt,
               .size_bytes = each.size_bytes,
               .completion_us = each.completion_us};
  }
  return busiest;
}

result::Timeline result_timeline(const trace::Timeline& timeline) {
  const auto count = [](trace::Nanos time) { return static_cast<result::Count>(time.count()); };
  std::map<std::tuple<trace::Slice::Kind, unsigned, std::string>, result::Track> tracks;
  for (const trace::Slice& slice : timeline.slices) {
    result::Track& track = tracks[{slice.kind, slice.cpu, slice.name}];
    if (track.kind.empty()) track = {slice.cpu, std::string(name_of(slice.kind)), slice.name};
    track.starts_ns.push_back(count(slice.start));
    if (slice.kind <= trace::Slice::Kind::interrupt) {
      track.durations_ns.push_back(count(slice.duration));
    }
  }
  result::Timeline saved{count(timeline.length), timeline.cpus};
  for (auto& [key, track] : tracks) saved.tracks.push_back(std::move(track));
  return saved;
}

std::optional<result::InterruptTrace> result_interrupts(const trace::Summary& summary) {
  if (!summary.interrupts) return std::nullopt;
  const trace::InterruptSummary& seen = *summary.interrupts;
  result::InterruptTrace saved{.count = seen.totals().interrupts,
                               .lost_events = seen.lost_events,
                               .threaded = seen.threaded,
                               .interrupts_without_urb = seen.interrupts_without_urb,
                               .completions_without_interrupt = seen.completions_without_interrupt,
                               .urbs_without_packet = seen.urbs_without_packet,
                               .duration_ns = seen.duration_ns,
                               .urbs_per_interrupt = seen.urbs_per_interrupt,
                               .to_completion_ns = seen.to_completion_ns,
                               .completion_to_stack_ns = seen.completion_to_stack_ns,
                               .to_stack_ns = seen.to_stack_ns};
  for (const auto& [cpu, steps] : seen.cpus) {
    saved.cpus.push_back(
        {cpu, steps.interrupts, steps.completions, steps.packets, steps.processed});
  }
  if (summary.timeline) saved.timeline = result_timeline(*summary.timeline);
  return saved;
}

// After the start's own work, and before the trace is first read.
constexpr trace::InterruptOptions::Span timeline_span{std::chrono::milliseconds(12),
                                                      std::chrono::milliseconds(4)};

}  // namespace

Tracer::Tracer(const std::string& interface)
    : meter_(interface),
      recording_(std::make_unique<trace::LiveTrace>(
          observe::usb_port_of(meter_.target()),
          std::vector{trace::Source::usbmon, trace::Source::xhci}, host::SystemFiles(),
          trace::InterruptOptions{interface, timeline_span})) {}

Tracer::~Tracer() = default;

// The counters are read just after the trace at both ends, so that the two lags cancel.
void Tracer::start() {
  recording_->start();
  start_ = meter_.traffic_only();
}

void Tracer::stop() {
  recording_->stop();
  window_ = meter_.window(start_, meter_.traffic_only());
}

result::UrbTrace Tracer::finish() {
  const trace::Summary summary = recording_->finish();
  for (const auto& warning : summary.warnings) log::warning(warning);
  return {summary.source,
          summary.seconds,
          summary.lost_events,
          busiest_bulk(summary, false, window_.tx),
          busiest_bulk(summary, true, window_.rx),
          result_interrupts(summary)};
}

}  // namespace usbeth::rig
