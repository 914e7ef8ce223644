#include "emu/transmitter.hpp"

#include <fmt/core.h>

namespace usbeth::emu {
namespace {

// Frames per advance(), so that a deep queue cannot starve the receiver.
constexpr std::uint64_t tx_batch = 64;

}  // namespace

void Transmitter::link_changed(unsigned wire_rate) {
  core_.reporter.counters.drops.tx_no_link += core_.tx_fifo.queue().clear();
  core_.tx_fifo.set_rate(wire_rate);
  grace_period_.reset();
}

void Transmitter::settings_changed() {
  if (!settings_.tx_missing_step.empty()) return;
  was_ready_ = true;
  grace_period_.reset();
}

void Transmitter::restart() {
  was_ready_ = false;
  settings_changed();
}

void Transmitter::set_pause(std::optional<TimePoint> until) {
  if (until) {
    core_.tx_fifo.hold_until(*until);
  } else if (paused_) {
    core_.tx_fifo.release(core_.now);
  }
  paused_ = until.has_value();
}

void Transmitter::advance() {
  const FrameQueue& fifo = core_.tx_fifo.queue();
  const std::uint64_t& sent = core_.reporter.counters.tx_frames;
  const std::uint64_t enough = sent + tx_batch;
  drain();
  while (!endpoint_.empty() && sent < enough) {
    const Request& request = endpoint_.front();
    if (!fifo.empty() && fifo.bytes() + request.length > fifo_size) break;
    accept(request);
    endpoint_.complete(UsbStatus::ok, request.data);
    drain();
  }
  has_more_ = !endpoint_.empty() && sent >= enough;
}

std::optional<TimePoint> Transmitter::deadline() const {
  return has_more_ ? core_.now : core_.tx_fifo.deadline();
}

void Transmitter::drain() {
  Counters& counters = core_.reporter.counters;
  for (Wire& wire = core_.tx_fifo; wire.has_arrival(core_.now); wire.pop()) {
    ++(far_end_.write(wire.queue().front()) ? counters.tx_frames : counters.drops.tx_far_end);
  }
}

void Transmitter::accept(const Request& request) {
  // Even a transfer that will go nowhere is unpacked, to check and to count its frames.
  TxEngine engine(core_, settings_.max_tx_frame, request.seen.value_or(core_.now));
  core_.function->unpack(request.data, engine);

  Counters::Drops& drops = core_.reporter.counters.drops;
  if (!settings_.tx_missing_step.empty()) {
    drops.tx_stopped += core_.tx_fifo.queue().clear();
    if (core_.reporter.has_any_fault()) grace_period_.reset();
    if (!was_ready_ || grace_period_.refused(core_.now)) {
      core_.reporter.violate(
          ViolationKind::missing_step,
          fmt::format("the host sends frames, but first must {}", settings_.tx_missing_step));
    }
  } else if (!core_.phy.link().up()) {
    drops.tx_no_link += core_.tx_fifo.queue().clear();
  }
}

}  // namespace usbeth::emu
