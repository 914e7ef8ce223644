// From the controller's interrupt to a packet in the stack, measured alike for any driver.
//
// No tracepoint says which URB a packet came from, so the two are matched by order. A driver takes
// received URBs in turn and submits one for each: usbnet just before it hands their packets over,
// r8152 and usbeth just after. A URB is timed to the first packet of the run next to its
// replacement. So URBs that a driver takes as one batch all end at that batch's first packet.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "base/histogram.hpp"
#include "trace/cpu_event.hpp"

namespace usbeth::trace {

// How often each step ran on one core.
struct CoreSteps {
  std::uint64_t interrupts = 0;
  std::uint64_t completions = 0;
  std::uint64_t packets = 0;    // handed to the stack
  std::uint64_t processed = 0;  // taken up by the stack, after GRO and RPS
};

struct InterruptSummary {
  std::uint64_t lost_events = 0;
  bool threaded = false;  // a thread does the handler's work, which `duration_ns` then leaves out
  bool has_interface = false;  // without one there are no packets to match
  std::map<unsigned, CoreSteps> cpus;
  Histogram duration_ns;
  Histogram urbs_per_interrupt;  // the traced device's only
  Histogram to_completion_ns;
  // These two are of received URBs.
  Histogram completion_to_stack_ns;
  Histogram to_stack_ns;
  std::uint64_t interrupts_without_urb = 0;
  std::uint64_t completions_without_interrupt = 0;
  std::uint64_t urbs_without_packet = 0;

  CoreSteps totals() const;
};

// Takes one device's events in the order of time, in memory that does not grow with their number.
class InterruptSummariser {
 public:
  explicit InterruptSummariser(bool has_interface) { summary_.has_interface = has_interface; }

  void add(const CpuEvent& event);
  InterruptSummary finish();

 private:
  struct Interrupt {
    Nanos entered{};
    bool running = true;
    std::uint64_t urbs = 0;
  };
  struct ReceivedUrb {
    bool has_data = false;
    std::optional<Nanos> interrupted;
    Nanos completed{};
    std::optional<Nanos> first_packet;
  };

  void close_interrupt(unsigned cpu);
  void leave_interrupt(const CpuEvent& event);
  void complete(const CpuEvent& event);
  void replace_oldest();
  void hand_over(const CpuEvent& event);
  void count_urb(const ReceivedUrb& urb, std::optional<Nanos> packet);
  void give_up_on(std::deque<ReceivedUrb>& urbs, std::size_t count);

  InterruptSummary summary_;
  std::optional<Nanos> began_;
  std::map<unsigned, Interrupt> latest_;  // by core
  std::optional<unsigned> woke_thread_;   // the core whose latest interrupt did
  std::deque<ReceivedUrb> completed_;     // and not yet replaced
  std::deque<ReceivedUrb> replaced_;      // before any of their packets came
  bool replaces_first_ = false;           // the driver is usbnet
  bool new_run_ = true;                   // a URB was replaced since the last packet
};

}  // namespace usbeth::trace
