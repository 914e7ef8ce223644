#include "rig/tracer.hpp"

#include "trace/live_trace.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

result::Histogram result_histogram(const trace::Histogram& values) {
  result::Histogram buckets;
  for (const auto& [index, bucket] : values.buckets()) {
    buckets.push_back(
        {static_cast<double>(bucket.low), static_cast<double>(bucket.high), bucket.count});
  }
  return buckets;
}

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
               .size_bytes = result_histogram(each.size_bytes),
               .completion_us = result_histogram(each.completion_us)};
  }
  return busiest;
}

}  // namespace

Tracer::Tracer(const std::string& interface)
    : meter_(interface),
      recording_(std::make_unique<trace::LiveTrace>(
          observe::usb_port_of(meter_.target()),
          std::vector{trace::Source::usbmon, trace::Source::xhci})),
      start_(meter_.traffic_only()) {}

Tracer::~Tracer() = default;

result::UrbTrace Tracer::finish() {
  // The counters are read just after the trace at both ends, so that the two lags cancel.
  recording_->stop();
  const result::Window window = meter_.window(start_, meter_.traffic_only());
  const trace::Summary summary = recording_->finish();
  for (const auto& warning : summary.warnings) log::warning(warning);
  return {summary.source, summary.seconds, summary.lost_events,
          busiest_bulk(summary, false, window.tx), busiest_bulk(summary, true, window.rx)};
}

}  // namespace usbeth::rig
