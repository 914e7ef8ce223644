// Runs pooled into cells: one for each adapter, driver, workload and sweep point.
#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "report/report.hpp"
#include "report/statistics.hpp"

namespace usbeth::report {

struct Sample {
  const result::Result* result = nullptr;
  const result::Run* run = nullptr;
};

// It points into the inputs, which must outlive it.
struct Cell {
  std::string source;      // the result's label, or its file
  std::string device;      // the chip, or else the interface
  std::string subject;     // the device, and as much of the source as tells it from the others
  std::string driver;      // as `bench --driver` named it
  std::string role;        // the same, but "kernel" for the adapter's own driver by any name
  std::string label;       // the same for people: "r8152", or "r8152 (tuned)" if it was already
  bool was_tuned = false;  // the adapter's own driver, on a machine that had been tuned before
  std::string series;      // the workload with every parameter but the swept one
  std::string workload;    // the workload with the parameters that tell it from the others
  std::optional<result::SweepPoint> sweep;
  Sample first;                // of any kind, for the set-up
  std::vector<Sample> good;    // ok and not traced
  std::vector<Sample> traced;  // ok
  std::vector<Sample> bad;
  std::map<std::string, Summary, std::less<>> metrics;

  const Summary* find(std::string_view metric) const;
  std::optional<double> median(std::string_view metric) const;
  // The median as tables show it: a total is the sum of the directions' medians.
  std::optional<double> shown(std::string_view metric) const;
  // The figure that the cell is judged by.
  std::string_view headline() const;
  // "ok" if any run was; otherwise "failed", "interrupted" or "skipped".
  std::string_view status() const;
  std::string point() const;  // "streams=4", or nothing
  std::string test() const;   // workload and point
  std::string who() const;    // subject and driver
  const result::AdapterSetup* adapter() const;
  result::Settings settings() const;  // the workload's parameters, and the point
  // Percent of that core by process, the busiest first.
  std::vector<std::pair<std::string, double>> processes_on(unsigned cpu) const;
  std::vector<unsigned> cpus() const;
  const result::InterruptTrace* interrupts() const;
  // The run counted instructions, so its rates and times mean nothing.
  bool counted() const { return first.result->instructions_counted; }
};

// Such as "pi4 at 1500 MHz", if the result comes from the lab's model of a board; or nothing.
std::string board_of(const result::Result& result);

// Ordered by test, then subject, then driver, each as it first appears.
std::vector<Cell> pool(std::span<const Input> inputs);

}  // namespace usbeth::report
