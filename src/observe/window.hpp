// What was counted over a stretch of time. A benchmark's result saves each member under its name.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace usbeth::observe {

using Count = std::uint64_t;

struct CpuTime {
  unsigned cpu = 0;
  double busy_seconds = 0;
  double total_seconds = 0;
  std::optional<Count> controller_interrupts;
  std::optional<Count> instructions;  // on the lab's board
  // Most kernels sample these at the timer's tick, so they need not add up to `busy_seconds`.
  // Without CONFIG_IRQ_TIME_ACCOUNTING there is no `irq_seconds`: an interrupt then counts as
  // whatever it interrupted.
  std::optional<double> irq_seconds;
  std::optional<double> softirq_seconds;
  std::optional<double> system_seconds;
  std::optional<double> user_seconds;
  // Seconds by name, of the threads that last ran here.
  std::map<std::string, double> processes;
};

// One direction of the interface, over the window.
struct Traffic {
  std::optional<Count> packets;  // as the interface counts: an offloaded packet may count once
  std::optional<Count> bytes;
  std::optional<Count> frames;  // on the wire, where the driver tells
  std::optional<Count> urbs;    // bulk completions
  std::optional<Count> pause_frames;
};

// Wire frames where the driver tells, and otherwise the interface's packets.
inline std::optional<Count> frames_of(const Traffic& traffic) {
  return traffic.frames ? traffic.frames : traffic.packets;
}

// How far each counter rose between the end of the warm-up and the end of the run.
struct Window {
  double seconds = 0;
  std::vector<CpuTime> cpus;
  Traffic tx;
  Traffic rx;
  std::optional<Count> urbs;  // of the whole device, where the directions are not known apart
  std::string urb_source;     // who counted the URBs
  std::map<std::string, Count> drops;  // by place
  std::optional<Count> recoveries;
};

struct HealthSample {
  double at = 0;                // seconds into the window
  std::vector<double> cpu_mhz;  // in the order of Machine::cores
  std::optional<double> celsius;
  std::optional<bool> throttled;
  std::optional<bool> under_voltage;
};

}  // namespace usbeth::observe
