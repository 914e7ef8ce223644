#include <gmock/gmock.h>

#include <map>
#include <sstream>

#include "trace/interrupt_summary.hpp"
#include "trace/timeline.hpp"

namespace usbeth::trace {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::uint32_t in_pipe = 0xc0008280, out_pipe = 0xc0010200;

// Each word is a letter, the time in nanoseconds, and perhaps @CPU.
std::vector<CpuEvent> events_of(const std::string& script) {
  using enum CpuEvent::Kind;
  static const std::map<char, CpuEvent> kinds{
      {'[', {interrupt_entry}},
      {']', {.kind = interrupt_exit, .value = 1}},
      {'w', {.kind = interrupt_exit, .value = 2}},
      {'C', {.kind = urb_completed, .value = 1500, .pipe = in_pipe}},
      {'E', {.kind = urb_completed, .value = 0, .pipe = in_pipe}},
      {'T', {.kind = urb_completed, .value = 1500, .pipe = out_pipe}},
      {'S', {.kind = urb_submitted, .pipe = in_pipe}},
      {'O', {.kind = urb_submitted, .pipe = out_pipe}},
      {'q', {packet_queued}},
      {'p', {packet_passed}},
      {'r', {packet_processed}},
      {'(', {.kind = softirq_entry, .value = 3}},
      {')', {softirq_exit}},
      {'u', {.kind = task_switch, .value = 7, .name = {"usbeth"}}},
      {'z', {task_switch}},
      {'L', {lost}}};
  std::vector<CpuEvent> events;
  std::istringstream words(script);
  for (char letter = 0; words >> letter;) {
    CpuEvent& event = events.emplace_back(kinds.at(letter));
    std::int64_t time = 0;
    words >> time;
    event.time = Nanos(time);
    if (words.peek() == '@') words.ignore() >> event.cpu;
  }
  return events;
}

InterruptSummary summary_of(const std::string& script) {
  InterruptSummariser summariser(true);
  for (const CpuEvent& event : events_of(script)) summariser.add(event);
  return summariser.finish();
}

// Exact for values under 32, and for those alone in their bucket.
std::vector<std::uint64_t> values_in(const Histogram& histogram) {
  std::vector<std::uint64_t> values;
  for (const Histogram::Bucket& bucket : histogram.buckets()) {
    values.insert(values.end(), bucket.count, static_cast<std::uint64_t>(bucket.low));
  }
  return values;
}

TEST(Interrupts, AreCountedAndTimedWithTheirUrbs) {
  const auto summary = summary_of("[0 C2 T3 ]5 [10@1 ]11@1 T20 [30 T34 ]39");
  EXPECT_EQ(summary.totals().interrupts, 3U);
  EXPECT_EQ(summary.cpus.at(1).interrupts, 1U);
  EXPECT_THAT(values_in(summary.duration_ns), ElementsAre(1, 5, 9));
  EXPECT_THAT(values_in(summary.urbs_per_interrupt), ElementsAre(0, 1, 2));
  EXPECT_THAT(values_in(summary.to_completion_ns), ElementsAre(2, 3, 4));
  EXPECT_EQ(summary.interrupts_without_urb, 1U);
  EXPECT_EQ(summary.completions_without_interrupt, 1U);
  EXPECT_FALSE(summary.threaded);
}

TEST(Interrupts, AThreadsCompletionsBelongToTheInterruptThatWokeIt) {
  const auto summary = summary_of("[0 w1 T20@3 T25@3");
  EXPECT_TRUE(summary.threaded);
  EXPECT_THAT(values_in(summary.to_completion_ns), ElementsAre(20, 25));
  EXPECT_EQ(summary.cpus.at(3).completions, 2U);
}

// In each, the second URB completes while the first one's packets still flow, so the next packet
// is not its own.
TEST(Delays, AreMatchedForEachKindOfDriver) {
  const std::map<std::string, std::string> drivers{
      {"usbnet", "[0 C1 ]2 S3 q6 [7 C8 ]9 q10 O11 q12 S20 q28 q29"},
      {"r8152", "[0 C1 ]2 p6 [7 C8 ]9 p10 O11 p12 S20 p28 p29 S30"},
      {"usbeth", "[0 C1 ]2 p6@2 [7 C8 ]9 p10@2 S20@2 p28@2 r29@3 S30@2"}};
  for (const auto& [driver, script] : drivers) {
    SCOPED_TRACE(driver);
    const auto summary = summary_of(script);
    EXPECT_THAT(values_in(summary.completion_to_stack_ns), ElementsAre(5, 20));
    EXPECT_THAT(values_in(summary.to_stack_ns), ElementsAre(6, 21));
    EXPECT_EQ(summary.urbs_without_packet, 0U);
  }
  const auto cpus = summary_of(drivers.at("usbeth")).cpus;
  EXPECT_EQ(std::tuple(cpus.at(0).packets, cpus.at(2).packets, cpus.at(3).processed),
            std::tuple(0U, 3U, 1U));
}

TEST(Delays, ABatchEndsAtItsFirstPacket) {
  EXPECT_THAT(values_in(summary_of("C1 C4 E5 C7 p10 p15 S20 S21 S22 S23").completion_to_stack_ns),
              ElementsAre(3, 6, 9));
}

TEST(Delays, UrbsFromBeforeTheTraceDoNotShiftTheRest) {
  const auto summary = summary_of("p0 C1 S2 S3 p11 C12 S13 p27 S28");
  EXPECT_THAT(values_in(summary.completion_to_stack_ns), ElementsAre(10, 15));
  EXPECT_EQ(summary.urbs_without_packet, 0U);
}

TEST(Delays, AUrbWithoutAPacketOrAcrossAGapIsCountedAndNotTimed) {
  const auto dropped = summary_of("p0 C1000000000 S1000000001 C2000000000 p2000000004 S2000000005");
  EXPECT_THAT(values_in(dropped.completion_to_stack_ns), ElementsAre(4));
  EXPECT_EQ(dropped.urbs_without_packet, 1U);
  const auto gap = summary_of("[0 C1 L500 ]501 p502 S503");
  EXPECT_EQ(gap.completion_to_stack_ns.count() + gap.duration_ns.count(), 0U);
  EXPECT_EQ(gap.urbs_without_packet, 1U);
}

Timeline timeline_of(const std::vector<CpuEvent>& events, int start, int end) {
  TimelineBuilder builder(Nanos(start), Nanos(end), {0, 1}, [](std::uint32_t) { return "busy"; });
  for (const CpuEvent& event : events) builder.add(event);
  return builder.finish(Nanos::max());
}

TEST(Timeline, NestsWhatRunsAndKeepsToItsSpan) {
  auto events = events_of("[1 ]2 u5 (12 [14 C15 ]16 )18 z20 p25@1 [28 ]35 p36");
  events.at(9).thread = 9;
  std::vector<std::string> told;
  for (const Slice& slice : timeline_of(events, 10, 30).slices) {
    told.push_back((std::ostringstream()
                    << slice.cpu << ' ' << name_of(slice.kind) << ' ' << slice.name << ' '
                    << slice.start.count() << '+' << slice.duration.count())
                       .str());
  }
  EXPECT_THAT(told, ElementsAre("0 task usbeth 0+10", "1 task busy 0+20", "0 softirq NET_RX 2+6",
                                "0 interrupt  4+2", "0 completion bulk in 5+0", "1 packet  15+0",
                                "0 interrupt  18+2"));
}

TEST(Timeline, EndsAtItsLimit) {
  std::vector<CpuEvent> events(TimelineBuilder::most_slices + 9, {CpuEvent::Kind::packet_passed});
  for (std::size_t i = 0; i < events.size(); ++i) events[i].time = Nanos(i);
  const Timeline timeline = timeline_of(events, 0, 1 << 30);
  EXPECT_TRUE(timeline.cut_short);
  EXPECT_EQ(timeline.slices.size(), TimelineBuilder::most_slices);
}

TEST(Timeline, IsWrittenInMicrosecondsWithATrackForEachCore) {
  std::ostringstream file;
  write_trace_events(timeline_of(events_of("[1500@1 ]4000@1"), 0, 9000), file);
  EXPECT_THAT(file.str(), HasSubstr(R"("tid":2,"args":{"name":"CPU1"})"));
  EXPECT_THAT(file.str(), HasSubstr(R"("ph":"X","pid":1,"tid":2,"ts":1.5,"dur":2.5)"));
}

}  // namespace
}  // namespace usbeth::trace
