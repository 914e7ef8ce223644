// Statistics of a stream of URB events, in memory that does not grow with its length.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/histogram.hpp"
#include "trace/event.hpp"
#include "trace/interrupt_summary.hpp"
#include "trace/timeline.hpp"

namespace usbeth::trace {

struct UrbCounts {
  std::uint64_t submitted = 0;
  std::uint64_t completed = 0;  // however they ended
  std::uint64_t cancelled = 0;
  std::uint64_t errors = 0;  // refused, or completed with a failure
  std::uint64_t bytes = 0;
  // Completed, but submitted before the trace began or in an event that was lost.
  std::uint64_t unseen_submissions = 0;
  // Submitted again while they seemed to be in flight: the completion was lost.
  std::uint64_t unseen_completions = 0;
};

struct EndpointSummary {
  UrbCounts counts;
  std::map<std::string, std::uint64_t> errors;  // by cause, such as "stall"
  std::uint64_t most_in_flight = 0;
  double mean_in_flight = 0;
  // Of the URBs that succeeded.
  Histogram size_bytes;
  Histogram completion_us;  // since its submission
  Histogram spacing_us;     // since the one before
};

struct Summary {
  std::string source;  // "usbmon", "xhci", "pcap", "pcapng" or "text"
  double seconds = 0;
  bool has_status = true;  // false if failed and cancelled URBs look like any other
  std::optional<std::uint64_t> lost_events;  // by the kernel's count, which no file keeps
  std::map<Endpoint, EndpointSummary> endpoints;
  std::vector<std::string> warnings;
  std::string damage;  // why the figures cover only a part of the file, if so
  // Only the tracepoints give these.
  std::optional<InterruptSummary> interrupts;
  std::optional<Timeline> timeline;

  UrbCounts totals() const;
};

class Summariser {
 public:
  static constexpr std::size_t most_endpoints = 1024;
  static constexpr std::size_t most_in_flight = 65536;

  // Throws Error past most_endpoints.
  void add(const UrbEvent& event);
  bool empty() const { return endpoints_.empty(); }
  // Over `length`, or else from the first event to the last.
  Summary summary(std::optional<Time> length = {}) const;

 private:
  struct EndpointState {
    EndpointSummary summary;
    std::uint64_t in_flight = 0;
    double flight_us = 0;  // the integral of in_flight, up to `counted_to`
    Time counted_to{};
    std::optional<Time> last_success;

    void count_flight_to(Time now);
  };
  struct PendingUrb {
    Time since{};
    EndpointState* state = nullptr;
  };

  std::optional<PendingUrb> take_pending(std::uint64_t id);
  void submit(EndpointState& state, std::uint64_t id);
  void complete(EndpointState& state, const UrbEvent& event);

  std::map<Endpoint, EndpointState> endpoints_;
  std::unordered_map<std::uint64_t, PendingUrb> pending_;
  Time now_{};  // since the first event; it never runs backwards
  std::optional<Time> last_stamp_;
};

std::string_view name_of(TransferType type);

}  // namespace usbeth::trace
