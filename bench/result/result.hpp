// What one `usbeth bench` measured: the set-up, and the raw samples of every run.
//
// A member's name is its key in the saved file, so it must never change. A new member needs its
// name added to the type's line in codec.cpp. What was not measured is absent (an empty optional,
// string or container), never 0. "tx" is from the board and "rx" to it; when routing, "tx" leaves
// through the adapter and "rx" enters through it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/histogram.hpp"
#include "observe/window.hpp"

namespace usbeth::result {

// These are saved too.
using observe::Count, observe::CpuTime, observe::HealthSample, observe::Traffic, observe::Window;
using usbeth::Histogram;
using Settings = std::map<std::string, std::string>;

struct Core {
  unsigned cpu = 0;
  std::string type;  // "big" or "little" where the cores differ
  std::optional<double> max_mhz;
  std::string governor;
};

struct Machine {
  std::string model;
  std::string architecture;
  std::string kernel;
  std::string iperf3_version;
  std::vector<Core> cores;
  Settings details;  // anything else that compared runs should have in common
};

struct AdapterSetup {
  std::string name;  // unique in a result; runs refer to it
  std::string chip;  // such as "RTL8153B"; empty for any other interface. See chip_name()
  std::string chip_version;
  std::string product;
  std::string usb_id;  // "0b95:1790"
  std::string usb_port;
  std::optional<double> usb_mbit;  // negotiated: 480, 5000
  std::optional<double> link_mbit;
  std::optional<unsigned> mtu;
  std::string kernel_driver;
  std::string firmware;
  std::string controller;
  std::vector<unsigned> controller_irqs;
  std::optional<unsigned> pcie_max_payload;
  std::vector<std::string> other_devices;  // on the same controller
  std::string server;
  std::string server_iperf3_version;
  Settings details;
};

// One driver's settings on one adapter while it ran.
struct DriverSetup {
  std::string adapter;
  std::string driver;
  std::string firmware;
  std::map<std::string, bool> offloads;
  Settings details;
};

struct Workload {
  std::string name;      // runs with equal name, parameters and sweep point are compared
  std::string protocol;  // "tcp" or "udp"; "ethernet" for raw frames; "icmp" for round trips alone
  bool ipv6 = false;
  std::optional<unsigned> streams;        // in each direction
  std::optional<unsigned> payload_bytes;  // of a datagram or a request. Raw: a frame without FCS
  std::optional<double> seconds;
  std::optional<double> warm_up_seconds;
  Settings parameters;            // any other, such as a throttle
  std::optional<bool> zero_copy;  // of a TCP sender here
};

// One point on a curve, such as {"cpu-mhz", "1500"} or {"upload-mbit", "250"}.
struct SweepPoint {
  std::string parameter;
  std::string value;
};

struct Interval {
  double start = 0;  // seconds after the warm-up
  double seconds = 0;
  Count bytes = 0;
};

// One direction's payload, as delivered to the receiver.
struct Flow {
  Count bytes = 0;
  double seconds = 0;
  std::optional<Count> packets;  // datagrams or frames delivered
  std::vector<double> stream_bits_per_second;
  std::vector<Interval> intervals;
  bool intervals_from_sender = false;  // they then show what was offered
  std::optional<Count> retransmits;
  std::optional<double> target_bits_per_second;  // the throttle over all streams, if any
  std::optional<Count> offered_bytes;
  std::optional<Count> offered_packets;
  std::optional<Count> lost_packets;
  std::optional<double> jitter_ms;
};

struct RoundTrips {
  std::vector<double> samples_ms;  // from ping
  std::optional<Count> sent;
  Histogram times_ns;  // in their place, for requests, which are too many to keep
};

// Of a run whose only traffic they were.
struct Requests {
  Count answered = 0;
  double seconds = 0;
};

// One direction's bulk endpoint.
struct EndpointTrace {
  Count urbs = 0;  // completed
  Count bytes = 0;
  std::optional<Count> frames;  // on the wire, over the same time
  std::optional<Count> errors;
  Histogram size_bytes;
  Histogram completion_us;  // from submission to completion; on receive, mostly the queue's depth
};

// How often each step from interrupt to packet ran on one core.
struct CoreSteps {
  unsigned cpu = 0;
  Count interrupts = 0;
  Count completions = 0;
  Count packets = 0;    // handed to the stack
  Count processed = 0;  // taken up by the stack, after GRO and RPS
};

// The events of one kind and name on one core.
struct Track {
  unsigned cpu = 0;
  std::string kind;  // "task", "softirq", "interrupt", "completion" or "packet"
  std::string name;
  std::vector<Count> starts_ns;
  std::vector<Count> durations_ns;  // the last two kinds have none
};

struct Timeline {
  Count length_ns = 0;
  std::vector<unsigned> cpus;
  std::vector<Track> tracks;
};

// docs/trace.md says how these are measured.
struct InterruptTrace {
  Count count = 0;
  Count lost_events = 0;
  bool threaded = false;
  Count interrupts_without_urb = 0;
  Count completions_without_interrupt = 0;
  Count urbs_without_packet = 0;
  std::vector<CoreSteps> cpus;
  Histogram duration_ns;
  Histogram urbs_per_interrupt;
  Histogram to_completion_ns;
  Histogram completion_to_stack_ns;
  Histogram to_stack_ns;
  std::optional<Timeline> timeline;  // a few milliseconds of it
};

struct UrbTrace {
  std::string source;
  double seconds = 0;
  std::optional<Count> lost_events;
  std::optional<EndpointTrace> tx;
  std::optional<EndpointTrace> rx;
  std::optional<InterruptTrace> interrupts;
};

// A command of the user's that ran beside the run's traffic. Each also ran alone, just before.
struct Neighbour {
  std::string command;  // only its program's name
  Flow traffic_alone;
  Flow alone;  // these two are what it read or wrote
  Flow beside;
  std::optional<Count> interrupts_alone;  // of the adapter's controller
};

enum class Status { ok, failed, skipped, interrupted };

struct Run {
  std::string adapter;  // AdapterSetup::name
  std::string driver;   // "kernel" is what the others are compared with; "usbeth", ...
  Workload workload;
  std::optional<SweepPoint> sweep;
  unsigned repeat = 0;
  Status status = Status::ok;
  std::string reason;  // unless ok
  std::optional<Flow> tx;
  std::optional<Flow> rx;
  std::optional<RoundTrips> round_trips;
  std::optional<Requests> requests;
  std::optional<Window> window;
  std::vector<HealthSample> health;
  Settings placement;  // such as {"iperf3", "1"}, {"driver", "2"}
  // Tracing costs CPU, so a run with a trace gives the report its URB figures and nothing else.
  std::optional<UrbTrace> trace;
  std::optional<Neighbour> neighbour;
  std::vector<std::string> driver_options;  // usbeth's, beyond its defaults
  std::string cookie;  // iperf3's name for a test, in a run that was read from its output
};

// A test in which the advised set-up did worse than another.
struct Loss {
  std::string test;
  std::string against;
  double ratio = 0;
  bool one_run = false;
};

// What is to be said against a piece of advice.
struct Caveats {
  std::vector<std::string> ties;  // the set-ups that are as good
  std::vector<std::string> inconclusive;
  std::vector<Loss> losses;
};

// What `usbeth search` concluded from the runs.
struct Conclusion {
  std::string verdict;  // "keep", "winner", "tie" or "out-of-time"
  // The set-up that it advises, as `bench --driver` and `--set` name it.
  std::string driver;
  Settings settings;
  std::string metric;
  std::optional<double> value;          // of that set-up
  std::optional<double> current_value;  // of the one that the machine had
  bool cut_short = false;               // not every setting was tried
  bool replaces_usbeth = false;         // the machine had usbeth
  bool early = false;                   // the unit is usbeth-early@
  std::vector<std::string> takeover_flags;
  std::optional<unsigned> others_tried;
  std::vector<std::string> missing_drivers;  // that could not run
  Caveats caveats;
  bool requests_compared = false;  // the closed-loop workload ran on it, and on the current set-up
};

struct Result {
  std::string usbeth_version;
  std::string label;                 // the user's name for it
  std::string started;               // ISO 8601, UTC
  std::vector<std::string> command;  // only with the options that a report needs
  bool complete = false;             // every planned run was tried
  bool emulated = false;
  // A guest nanosecond of busy time is then one instruction, and rates and times mean nothing.
  bool instructions_counted = false;
  Machine machine;
  std::vector<AdapterSetup> adapters;
  std::vector<DriverSetup> drivers;
  std::vector<Run> runs;
  std::string board;  // such as "pi4", if the machine was the lab's model of that board
  std::optional<Conclusion> conclusion;
  std::vector<std::string> advice;  // the same in words, for scripts; a report does not repeat them
};

}  // namespace usbeth::result
