// The traffic of one run, and the window in which it is measured.
#pragma once

#include <functional>
#include <string>

#include "board/control.hpp"
#include "client/closed_loop.hpp"
#include "host/command_prefix.hpp"
#include "observe/meter.hpp"
#include "result/result.hpp"
#include "rig/container.hpp"
#include "rig/plan.hpp"
#include "rig/preflight.hpp"
#include "rig/subject.hpp"
#include "tune/tuning.hpp"
#include "usbeth/error.hpp"

namespace usbeth::rig {

// The run cannot be made here, which is no failure.
class Skipped : public Error {
 public:
  using Error::Error;
};

// Skips this run, and every later one with the same need.
struct UnmetNeed : Skipped {
  UnmetNeed(Need unmet, const std::string& reason) : Skipped(reason), need(unmet) {}
  Need need;
};

// The run's traffic did not start, or did not outlast its window. Another try may do better.
class FalseStart : public Error {
 public:
  using Error::Error;
};

// Throws Skipped unless it was applied.
void require(const tune::Outcome& outcome);

class Tracer;

struct Trial {
  const Options& options;
  const Subject& subject;
  const Step& step;
  undo::Journal& journal;  // undone after the run
  // Set once this machine has proved too busy to close a window in the time that TCP runs on.
  bool& overloaded;
  observe::Meter* meter = nullptr;
  const host::CommandPrefix* far = nullptr;
  double link_mbit = 0;
  const board::Control* board = nullptr;
  Tracer* tracer = nullptr;
  const Container* container = nullptr;         // where the clients run, if not here
  std::function<void()> around_window = [] {};  // called just before it, and just after

  // These two are as the clients see them.
  std::string server() const {
    if (container != nullptr) return container->server();
    return step.load.ipv6 ? subject.server6 : subject.server;
  }
  std::string interface() const {
    return container != nullptr ? Container::interface : subject.ip_interface();
  }
};

// Fills the run as it goes, so that an interrupted one keeps what it had. Throws Error, Skipped or
// Interrupted. It fails unless the interface's own counters account for what was delivered.
void run_traffic(const Trial& trial, result::Run& run);

// The rest is for the kinds of traffic.

// Waits while the traffic settles.
void warm_up(const Trial& trial);
result::Count scaled(result::Count count, double factor);
// Takes the run's counters, health and trace over that many seconds from now. `sample` is called
// at both ends, and from one to ten times a second between them.
void measure_window(
    const Trial& trial, result::Run& run, double seconds,
    const std::function<void()>& sample = [] {});
// On the lab's board: puts the run's window into the profile, once its flows are known.
void profile_window(const Trial& trial, const result::Run& run);
// By a name in /sys/class/net/NAME/statistics.
result::Count interface_counter(const std::string& interface, const std::string& name);
// As many pings as fit the window.
unsigned pings_in(const Load& load);
// Waits for its end, and keeps its round trips.
void finish_ping(Child& ping, const Trial& trial, result::Run& run);

// The load's requests, which go on while it lives, and what a window saw of them.
class RequestMeter {
 public:
  RequestMeter(const Trial& trial, std::optional<unsigned> cpu);

  // As measure_window calls it.
  void sample();
  // Keeps the round trips. Throws Error if there were none.
  result::Requests finish(result::Run& run);

 private:
  client::ClosedLoop loop_;
  client::Answers answers_;
  std::optional<double> opened_;
  double seconds_ = 0;
};

void run_requests(const Trial& trial, result::Run& run);
void run_datagrams(const Trial& trial, result::Run& run);
void run_tcp(const Trial& trial, result::Run& run);
void run_beside_neighbour(const Trial& trial, result::Run& run);
void run_idle(const Trial& trial, result::Run& run);
void run_udp(const Trial& trial, result::Run& run);
void run_lossless(const Trial& trial, result::Run& run);
void run_mirror(const Trial& trial, result::Run& run);
void run_capture(const Trial& trial, result::Run& run);
void run_route(const Trial& trial, result::Run& run);

// Tries rates from `top` down, by halves, and returns the highest that `holds` for; 0 if none.
double search_rate(double top, const std::function<bool(double)>& holds);

}  // namespace usbeth::rig
