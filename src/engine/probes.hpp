// Where the packet path spends its time. A probe spans a batch, not a frame, so switched off the
// whole set costs a few tests of one flag per batch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/histogram.hpp"
#include "usbeth/event_loop.hpp"

namespace usbeth::engine {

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

class Probes {
 public:
  bool on() const { return on_; }
  // Makes room for the times beforehand, so that a probe never allocates.
  void set_on(bool on) {
    on_ = on;
    if (!on) return;
    for (Histogram& times : phases_ns_) times.reserve();
  }
  void reset() {
    phases_ns_ = {};
    set_on(on_);
  }
  const Histogram& times_ns(Phase phase) const {
    return phases_ns_[static_cast<std::size_t>(phase)];
  }

 private:
  friend class Probe;

  bool on_ = false;
  std::array<Histogram, phase_names.size()> phases_ns_;
};

// Times a scope.
class Probe {
 public:
  Probe(Probes& probes, Phase phase) {
    if (!probes.on_) return;
    times_ = &probes.phases_ns_[static_cast<std::size_t>(phase)];
    start_ = Clock::now();
  }
  ~Probe() {
    if (times_ == nullptr) return;
    times_->add(static_cast<std::uint64_t>((Clock::now() - start_) / std::chrono::nanoseconds(1)));
  }
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;

 private:
  Histogram* times_ = nullptr;
  TimePoint start_;
};

}  // namespace usbeth::engine
