#include "datapath/tx_window.hpp"

#include <algorithm>

namespace usbeth::datapath {
namespace {

using namespace std::chrono_literals;

constexpr auto window_time = 2ms;  // policy
constexpr auto measuring_time = 60ms;

}  // namespace

void TxWindow::reset(unsigned link_mbit) {
  constexpr std::size_t bytes_per_mbit_and_ms = 125;
  // Policy: two URBs of nine full frames, or at 10 Mbit/s of one.
  least_ = link_mbit >= 100 ? 28000 : 3200;
  most_ = bytes_ = std::max(link_mbit * bytes_per_mbit_and_ms * (window_time / 1ms), least_);
}

void TxWindow::observe(bool idle, bool backlog, TimePoint now) {
  if (idle) {
    // The adapter went idle while frames waited: the window, not the wire, was the limit.
    if (backlog) bytes_ = std::min(2 * bytes_, most_);
  } else if (now - busy_since_ >= measuring_time) {
    const auto windows = static_cast<std::size_t>((now - busy_since_) / window_time);
    bytes_ = std::clamp(completed_ / windows, least_, most_);
  } else {
    return;
  }
  busy_since_ = now;
  completed_ = 0;
}

}  // namespace usbeth::datapath
