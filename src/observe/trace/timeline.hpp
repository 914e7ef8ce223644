// What each core did, and when.
#pragma once

#include <functional>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/cpu_event.hpp"

namespace usbeth::trace {

struct Slice {
  // On one core, each of the first three lies within the one before. The last two take no time.
  enum class Kind : std::uint8_t { task, softirq, interrupt, completion, packet };

  Kind kind = Kind::task;
  unsigned cpu = 0;
  Nanos start{};  // since the timeline's
  Nanos duration{};
  std::uint32_t value = 0;  // a task's thread; the bytes of a URB or a packet
  std::string name;         // such as "iperf3", "NET_RX" or "bulk in"
};

std::string_view name_of(Slice::Kind kind);

struct Timeline {
  Nanos length{};
  std::vector<unsigned> cpus;  // idle ones too
  std::vector<Slice> slices;   // by start, outer ones first
  bool cut_short = false;      // by the limit on slices
};

// Takes events in the order of time.
class TimelineBuilder {
 public:
  static constexpr std::size_t most_slices = 500'000;
  // For the thread that a core was running before any switch showed its name.
  using ThreadName = std::function<std::string(std::uint32_t)>;

  // Covers the time from `start` to `end`.
  TimelineBuilder(Nanos start, Nanos end, std::vector<unsigned> cpus, ThreadName thread_name);

  void add(const CpuEvent& event);
  // `now` is when tracing stopped.
  Timeline finish(Nanos now);

 private:
  using OpenSlices = std::array<std::optional<Slice>, 3>;  // by kind, with their own start

  // That kind, and those that lie within it.
  void close(OpenSlices& open, Slice::Kind kind, Nanos time);
  void keep(Slice slice);

  Nanos start_;
  Nanos end_;
  ThreadName thread_name_;
  std::map<unsigned, OpenSlices> open_;  // by core
  Timeline timeline_;
};

// As trace-event JSON, which Perfetto and chrome://tracing open.
void write_trace_events(const Timeline& timeline, std::ostream& file);

}  // namespace usbeth::trace
