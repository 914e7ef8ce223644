#include "trace/timeline.hpp"

#include <algorithm>
#include <cstring>
#include <ostream>
#include <tuple>
#include <utility>

#include "base/json.hpp"
#include "trace/summary.hpp"

namespace usbeth::trace {
namespace {

std::string softirq_name(std::uint32_t vector) {
  constexpr std::array names{"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                             "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
  return vector < names.size() ? names.at(vector) : std::to_string(vector);
}

Json trace_event_of(const Slice& slice) {
  using Micros = std::chrono::duration<double, std::micro>;
  const bool instant = slice.kind > Slice::Kind::interrupt;
  const std::string kind(name_of(slice.kind));
  const bool bare = slice.kind == Slice::Kind::task || slice.name.empty();
  // Viewers take thread 0 for the idle task, so the tracks count from 1.
  Json event{{"name", slice.kind == Slice::Kind::task ? slice.name
                      : bare                          ? kind
                                                      : kind + " " + slice.name},
             {"cat", kind},
             {"ph", instant ? "i" : "X"},
             {"pid", 1},
             {"tid", slice.cpu + 1},
             {"ts", Micros(slice.start).count()}};
  if (instant) {
    event["s"] = "t";
    event["args"] = {{"bytes", slice.value}};
  } else {
    event["dur"] = Micros(slice.duration).count();
    if (slice.kind == Slice::Kind::task) event["args"] = {{"thread", slice.value}};
  }
  return event;
}

}  // namespace

std::string_view name_of(Slice::Kind kind) {
  constexpr std::array names{"task", "softirq", "interrupt", "completion", "packet"};
  return names.at(static_cast<std::size_t>(kind));
}

TimelineBuilder::TimelineBuilder(Nanos start, Nanos end, std::vector<unsigned> cpus,
                                 ThreadName thread_name)
    : start_(start),
      end_(end),
      thread_name_(std::move(thread_name)),
      timeline_{.cpus = std::move(cpus)} {}

void TimelineBuilder::add(const CpuEvent& event) {
  using Kind = Slice::Kind;
  const auto [place, first_on_core] = open_.try_emplace(event.cpu);
  OpenSlices& open = place->second;
  if (first_on_core && event.thread != 0) {
    open.front() = {Kind::task, event.cpu, start_, {}, event.thread, thread_name_(event.thread)};
  }
  if (event.time >= end_) return;
  const auto slice = [&](Kind kind, std::string name) {
    return Slice{kind, event.cpu, event.time, {}, event.value, std::move(name)};
  };
  const auto begin = [&](Kind kind, std::string name) {
    close(open, kind, event.time);
    open.at(static_cast<std::size_t>(kind)) = slice(kind, std::move(name));
  };
  using enum CpuEvent::Kind;
  switch (event.kind) {
    case task_switch:
      if (event.value == 0) return close(open, Kind::task, event.time);
      return begin(Kind::task,
                   {event.name.data(), ::strnlen(event.name.data(), event.name.size())});
    case softirq_entry:
      return begin(Kind::softirq, softirq_name(event.value));
    case softirq_exit:
      return close(open, Kind::softirq, event.time);
    case interrupt_entry:
      return begin(Kind::interrupt, "");
    case interrupt_exit:
      return close(open, Kind::interrupt, event.time);
    case urb_completed:
      return keep(slice(Kind::completion, std::string(name_of(event.endpoint().type)) +
                                              (event.endpoint().in ? " in" : " out")));
    case packet_queued:
    case packet_passed:
      return keep(slice(Kind::packet, ""));
    case lost:
      open = {};  // when they ended is unknown
      break;
    case urb_submitted:
    case packet_processed:
      break;
  }
}

void TimelineBuilder::close(OpenSlices& open, Slice::Kind kind, Nanos time) {
  for (auto level = static_cast<std::size_t>(kind); level < open.size(); ++level) {
    auto slice = std::exchange(open.at(level), std::nullopt);
    if (!slice) continue;
    slice->duration = time - slice->start;
    keep(std::move(*slice));
  }
}

void TimelineBuilder::keep(Slice slice) {
  const Nanos end = slice.start + slice.duration;
  if (end < start_) return;
  slice.start = std::max(slice.start, start_) - start_;
  slice.duration = std::max(end - start_ - slice.start, Nanos{});
  timeline_.slices.push_back(std::move(slice));
  if (timeline_.slices.size() != most_slices) return;
  timeline_.cut_short = true;
  end_ = end;
}

Timeline TimelineBuilder::finish(Nanos now) {
  const Nanos end = std::min(end_, now);
  for (auto& [cpu, open] : open_) close(open, Slice::Kind::task, end);
  timeline_.length = std::max(end - start_, Nanos{});
  std::ranges::sort(timeline_.slices, {}, [](const Slice& slice) {
    return std::tuple(slice.start, slice.kind, slice.cpu);
  });
  return std::move(timeline_);
}

void write_trace_events(const Timeline& timeline, std::ostream& file) {
  const auto label = [](const char* what, unsigned track, const std::string& name) {
    return Json{
        {"name", what}, {"ph", "M"}, {"pid", 1}, {"tid", track}, {"args", {{"name", name}}}};
  };
  file << R"({"displayTimeUnit": "ns", "traceEvents": [)" << '\n'
       << json_text(label("process_name", 1, "Cores"), -1);
  for (const unsigned cpu : timeline.cpus) {
    file << ',' << json_text(label("thread_name", cpu + 1, "CPU" + std::to_string(cpu)), -1);
  }
  for (const Slice& slice : timeline.slices) file << ',' << json_text(trace_event_of(slice), -1);
  file << "]}\n";
}

}  // namespace usbeth::trace
