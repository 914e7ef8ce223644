#include "engine/tx_window.hpp"

#include <algorithm>
#include <utility>

namespace usbeth::engine {
namespace {

using namespace std::chrono_literals;

constexpr auto measuring_time = 60ms;

}  // namespace

void TxWindow::reset(unsigned link_mbit) {
  constexpr std::size_t bytes_per_mbit_and_ms = 125;
  // Policy: two URBs of nine full frames, or at 10 Mbit/s of one.
  least_ = link_mbit >= 100 ? 28000 : 3200;
  measured_bytes_ = link_mbit * bytes_per_mbit_and_ms * (window_time / 1ms);
  most_ = bytes_ = std::max(measured_bytes_, least_);
}

std::size_t TxWindow::limit() const {
  // Policy. The margin is for the part of a pass that comes before the sending.
  const Duration time = std::max<Duration>(longest_gap_ * 3 / 2, 1ms);
  const auto carried = static_cast<std::int64_t>(bytes_) * time / window_time;
  return std::clamp(static_cast<std::size_t>(carried), least_, bytes_);
}

void TxWindow::observe(bool idle, bool backlog, TimePoint now) {
  const Duration gap = now - std::exchange(last_chance_, now);
  // A long gap fades by 1 ms in 32. One with nothing to send does not count.
  longest_gap_ = std::max(longest_gap_ - gap / 32,
                          idle && !backlog ? Duration() : std::min<Duration>(gap, window_time));
  if (idle) {
    // The adapter went idle while frames waited: the window, not the wire, was the limit.
    if (backlog) measured_bytes_ = bytes_ = std::min(2 * bytes_, most_);
  } else if (now - busy_since_ >= measuring_time) {
    const auto windows = static_cast<std::size_t>((now - busy_since_) / window_time);
    measured_bytes_ = std::min(completed_ / windows, most_);
    bytes_ = std::max(measured_bytes_, least_);
  } else {
    return;
  }
  busy_since_ = now;
  completed_ = 0;
}

}  // namespace usbeth::engine
