// A far end that keeps its frames in memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "emu/far_end.hpp"

namespace usbeth::emu {

using Frame = std::vector<std::uint8_t>;

class MemoryFarEnd : public FarEnd {
 public:
  // Sends a frame toward the adapter, at the device's next advance().
  void push(Bytes frame) {
    if (!frame.empty()) to_adapter_.emplace_back(frame.begin(), frame.end());
  }

  // The frames that the adapter has sent since the last call.
  std::vector<Frame> take() { return std::exchange(from_adapter_, {}); }

  std::size_t read(MutableBytes into) override {
    if (to_adapter_.empty()) return 0;
    const std::size_t size = std::min(into.size(), to_adapter_.front().size());
    std::copy_n(to_adapter_.front().begin(), size, into.begin());
    to_adapter_.pop_front();
    return size;
  }

  bool write(Bytes frame) override {
    from_adapter_.emplace_back(frame.begin(), frame.end());
    return true;
  }

  int fd() const override { return -1; }

 private:
  std::deque<Frame> to_adapter_;
  std::vector<Frame> from_adapter_;
};

}  // namespace usbeth::emu
