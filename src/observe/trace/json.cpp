#include "base/json.hpp"

#include <cmath>

#include "trace/formats.hpp"
#include "usbeth/log.hpp"

namespace usbeth::trace {
namespace {

Json histogram_json(const Histogram& values) {
  if (values.empty()) return nullptr;
  const auto whole = [](double value) { return static_cast<std::uint64_t>(std::round(value)); };
  Json buckets = Json::array();
  for (const auto& [low, high, count] : values.buckets()) {
    buckets.push_back({{"low", whole(low)}, {"high", whole(high)}, {"count", count}});
  }
  return {{"count", values.count()},
          {"min", whole(values.least())},
          {"p50", whole(values.percentile(0.5))},
          {"mean", values.sum() / static_cast<double>(values.count())},
          {"p99", whole(values.percentile(0.99))},
          {"max", whole(values.greatest())},
          {"histogram", buckets}};
}

Json rate_json(std::uint64_t count, double seconds) {
  return seconds > 0 ? Json(static_cast<double>(count) / seconds) : Json();
}

Json counts_json(const UrbCounts& counts, const Summary& summary) {
  const auto known = [&](std::uint64_t count) { return summary.has_status ? Json(count) : Json(); };
  return {{"submitted", counts.submitted},
          {"completed", counts.completed},
          {"cancelled", known(counts.cancelled)},
          {"errors", known(counts.errors)},
          {"bytes", counts.bytes},
          {"completed_per_s", rate_json(counts.completed, summary.seconds)},
          {"bytes_per_s", rate_json(counts.bytes, summary.seconds)},
          {"unseen_submissions", counts.unseen_submissions},
          {"unseen_completions", counts.unseen_completions}};
}

Json interrupts_json(const InterruptSummary& interrupts, double seconds) {
  Json cpus = Json::array();
  for (const auto& [cpu, steps] : interrupts.cpus) {
    cpus.push_back({{"cpu", cpu},
                    {"interrupts", steps.interrupts},
                    {"completions", steps.completions},
                    {"packets", steps.packets},
                    {"processed", steps.processed}});
  }
  const std::uint64_t count = interrupts.totals().interrupts;
  return {{"count", count},
          {"per_s", rate_json(count, seconds)},
          {"threaded", interrupts.threaded},
          {"lost_events", interrupts.lost_events},
          {"unmatched",
           {{"interrupts", interrupts.interrupts_without_urb},
            {"completions", interrupts.completions_without_interrupt},
            {"received_urbs",
             interrupts.has_interface ? Json(interrupts.urbs_without_packet) : Json()}}},
          {"cpus", cpus},
          {"duration_ns", histogram_json(interrupts.duration_ns)},
          {"urbs_per_interrupt", histogram_json(interrupts.urbs_per_interrupt)},
          {"to_completion_ns", histogram_json(interrupts.to_completion_ns)},
          {"completion_to_stack_ns", histogram_json(interrupts.completion_to_stack_ns)},
          {"to_stack_ns", histogram_json(interrupts.to_stack_ns)}};
}

}  // namespace

std::string format_json(const Summary& summary) {
  Json endpoints = Json::array();
  for (const auto& [endpoint, each] : summary.endpoints) {
    endpoints.push_back(
        {{"bus", endpoint.bus},
         {"device", endpoint.device},
         {"endpoint", endpoint.number},
         {"direction", endpoint.in ? "in" : "out"},
         {"type", name_of(endpoint.type)},
         {"urbs", counts_json(each.counts, summary)},
         {"errors", summary.has_status ? Json(each.errors) : Json()},
         {"in_flight", {{"mean", each.mean_in_flight}, {"max", each.most_in_flight}}},
         {"size_bytes", histogram_json(each.size_bytes)},
         {"completion_us", histogram_json(each.completion_us)},
         {"spacing_us", histogram_json(each.spacing_us)}});
  }
  return json_text(
      {{"source", summary.source},
       {"seconds", summary.seconds},
       {"urbs", counts_json(summary.totals(), summary)},
       {"lost_events", or_null(summary.lost_events)},
       {"warnings", summary.warnings},
       {"damage", or_null(printable(summary.damage))},
       {"endpoints", endpoints},
       {"interrupts",
        summary.interrupts ? interrupts_json(*summary.interrupts, summary.seconds) : Json()}});
}

}  // namespace usbeth::trace
