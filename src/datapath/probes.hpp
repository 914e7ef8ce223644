// Where the packet path spends its time. A probe spans a batch, not a frame, so switched off the
// whole set costs a few tests of one flag per batch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "usbeth/event_loop.hpp"

namespace usbeth::datapath {

enum class Phase {
  usb_poll,
  rx_split,
  rx_coalesce,
  tap_write,
  rx_submit,
  tap_read,
  tx_pack,
  tx_submit
};

inline constexpr std::array<std::string_view, 8> phase_names{
    "usb_poll",  "rx_split", "rx_coalesce", "tap_write",
    "rx_submit", "tap_read", "tx_pack",     "tx_submit"};

struct PhaseTimes {
  std::uint64_t count = 0;
  std::uint64_t sum_ns = 0;
  std::uint64_t max_ns = 0;
  // Entry n counts times from 2^n up to 2^(n+1) ns; the first and the last take the rest too.
  std::array<std::uint64_t, 32> log2_ns{};

  void add(Duration time);
};

struct Probes {
  bool on = false;
  std::array<PhaseTimes, phase_names.size()> phases{};
};

// Times a scope.
class Probe {
 public:
  Probe(Probes& probes, Phase phase) {
    if (!probes.on) return;
    times_ = &probes.phases[static_cast<std::size_t>(phase)];
    start_ = Clock::now();
  }
  ~Probe() {
    if (times_ != nullptr) times_->add(Clock::now() - start_);
  }
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;

 private:
  PhaseTimes* times_ = nullptr;
  TimePoint start_;
};

}  // namespace usbeth::datapath
