// Every counter that bears on one interface, read at the two ends of a run's window.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "host/cpus.hpp"
#include "host/thread_times.hpp"
#include "observe/target.hpp"
#include "observe/window.hpp"

namespace usbeth::observe {

// Only the difference of two means anything.
struct Sample {
  host::CpuTimes cpu_times;
  host::ThreadTimes threads;
  host::CpuTimes::Time traffic_at{};  // when the packets, URBs and interrupts were read
  std::map<unsigned, std::map<unsigned, Count>> interrupts;  // by CPU, then by line
  std::map<std::string, Count> counters;
};

// It holds for as long as the interface keeps its driver.
class Meter {
 public:
  // Takes a kernel driver's interface or usbeth's TAP. Throws Error if there is no such.
  explicit Meter(const std::string& interface, host::SystemFiles files = {});

  const Target& target() const { return target_; }

  // Reading is work too, so these two keep it out of the busy time between them. Neither throws
  // if the interface or its driver has gone: those counters are then absent from the window.
  Sample start() const;
  Sample stop() const;
  // Quicker, and makes no request of the chip: packets, URBs and interrupts alone.
  Sample traffic_only() const;

  // On a kernel driver `urbs` is known only for both directions together.
  Window window(const Sample& start, const Sample& stop) const;

  // Clocks, temperature and throttling. Call it about once a second, with the time in the window.
  HealthSample sample_health(double at);

 private:
  void read_chip(Sample& sample) const;
  void read_stack(Sample& sample) const;
  void read_traffic(Sample& sample) const;

  host::SystemFiles files_;
  Target target_;
  std::vector<host::Core> cores_;
  bool packets_are_frames_ = false;
  bool hides_segments_ = false;
  std::optional<Count> throttle_events_;
};

}  // namespace usbeth::observe
