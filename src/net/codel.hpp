// CoDel (RFC 8289): decides when to drop or mark a packet, because the delay has stayed high.
#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>

namespace usbeth::net {

class Codel {
 public:
  using Duration = std::chrono::steady_clock::duration;
  using TimePoint = std::chrono::steady_clock::time_point;
  // The RFC has 5 and 100 ms. But a TAP cannot hold a sender back, so even a lone local upload is
  // slowed by drops alone, and with so short a queue it then loses up to a third of the link on a
  // path of 50 ms. Other flows do not wait behind it, as each has its own queue.
  static constexpr Duration target = std::chrono::milliseconds(20);
  static constexpr Duration interval = std::chrono::milliseconds(200);

  // Asked for each packet that leaves. `late`: it waited longer than the target.
  bool should_drop(bool late, TimePoint now) {
    if (!late) {
      state_ = State::calm;
      return false;
    }
    if (state_ == State::calm) {
      state_ = State::watching;
      late_since_ = now;
    }
    if (state_ == State::watching) {
      if (now - late_since_ < interval) return false;
      // If the delay returns soon, resume at the drop rate that last controlled it.
      const std::uint32_t recent = count_ - count_at_entry_;
      count_ = count_at_entry_ = recent > 1 && now - next_drop_ < 16 * interval ? recent : 1;
      state_ = State::dropping;
      next_drop_ = now;
    } else {
      if (now < next_drop_) return false;
      if (count_ != UINT32_MAX) ++count_;
    }
    next_drop_ += std::chrono::duration_cast<Duration>(interval / std::sqrt(count_));
    return true;
  }

  void queue_emptied() { state_ = State::calm; }

 private:
  enum class State : std::uint8_t { calm, watching, dropping };

  TimePoint late_since_;
  TimePoint next_drop_;
  std::uint32_t count_ = 0;
  std::uint32_t count_at_entry_ = 0;
  State state_ = State::calm;
};

}  // namespace usbeth::net
