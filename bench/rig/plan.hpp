// The runs of one adapter, in order.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "result/result.hpp"
#include "rig/drivers.hpp"
#include "rig/options.hpp"
#include "rig/workloads.hpp"

namespace usbeth::rig {

struct Placement {
  std::optional<unsigned> iperf_cpu;
  std::optional<unsigned> irq_cpu;
  std::optional<unsigned> clock_mhz;  // 0 is the highest
  std::optional<std::vector<unsigned>> rps_cpus;
  std::optional<unsigned> second_iperf_cpu;  // for the receiving one in duplex, if it differs
  std::string qdisc;
  std::optional<unsigned> mtu;
};

struct Step {
  Driver driver;
  Argv usbeth_options;  // as on its command line; empty for the kernel's drivers
  Load load;
  Placement placement;
  bool zero_copy = false;
  result::Workload workload;
  std::optional<result::SweepPoint> sweep;
  unsigned repeat = 0;
  bool traced = false;
  bool on_board = false;

  // Such a run takes the adapter itself, and gives it back.
  bool runs_usbeth_capture() const { return driver.usbeth && load.kind == Kind::capture; }
};

using Plan = std::vector<Step>;

// A sweep also runs without its setting, to be compared with.
// Each repeat takes every driver, in the reverse order of the repeat before, so that a drift such
// as heat affects all equally. The traced runs follow each driver's last repeat. Throws UsageError.
Plan make_plan(const Options& options);

// With the rates that follow the link's speed. A speed of 0 is unknown, and leaves them as they
// are.
Step at_link_speed(Step step, double link_mbit);

// Whether it names a setting of the rig. Any other name is an option of the driver.
bool is_setting(std::string_view name);

// Whether going from one to the other needs no change of driver.
bool same_driver(const Step& one, const Step& other);

// Whether iperf3 is left to end by itself after the window, to learn the server's retransmits.
bool runs_out(const Step& step);

// Of the steps from `first` up to `end`, with the changes of driver before them.
double estimate_seconds(const Plan& plan, std::size_t first = 0, std::size_t end = SIZE_MAX);
std::string describe(const Step& step);

// A search for the highest rate without loss makes at most this many trials.
inline constexpr unsigned search_trials = 8;
// TCP flows for at least this many seconds after the window, so that its end lies outside.
inline constexpr double tcp_run_out = 0.5;

}  // namespace usbeth::rig
