// Collects a device's counters, violations and faults, and calls its owner's callbacks.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "emu/device.hpp"
#include "emu/report.hpp"

namespace usbeth::emu {

class Reporter {
 public:
  explicit Reporter(Callbacks callbacks) : callbacks_(std::move(callbacks)) {}

  void completed(const Completion& completion) const { callbacks_.completed(completion); }
  void wrote(const RegisterWrite& write) const;
  // For data of any length: reported in pieces of eight bytes.
  void wrote(std::string_view space, std::size_t address, Bytes data) const;
  void violate(ViolationKind kind, std::string message);

  const std::vector<Violation>& violations() const { return violations_; }

  void injected(FaultKind kind) { ++count_of(kind).injected; }
  void cleared(FaultKind kind) { count_of(kind).cleared = count_of(kind).injected; }
  bool has_fault(FaultKind kind) const {
    return counters.of(kind).injected != counters.of(kind).cleared;
  }
  bool has_any_fault() const {
    return std::ranges::any_of(all_fault_kinds, [this](FaultKind kind) { return has_fault(kind); });
  }

  Counters counters;

 private:
  Counters::Faults& count_of(FaultKind kind) {
    return counters.faults[static_cast<std::size_t>(kind)];
  }

  Callbacks callbacks_;
  std::vector<Violation> violations_;
};

}  // namespace usbeth::emu
