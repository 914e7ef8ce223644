// Each core's load on the lab's board, from its count of instructions. /proc/stat is too coarse for
// the windows there.
#pragma once

#include <vector>

#include "board/control.hpp"
#include "result/result.hpp"

namespace usbeth::rig {

// Counts from its construction, which also opens the window of the lab's profile.
class InstructionMeter {
 public:
  explicit InstructionMeter(const board::Control& board);

  void stop();
  // Replaces the window's busy times.
  void fill(result::Window& window) const;

 private:
  struct Reading {
    std::vector<std::uint64_t> instructions;
    std::vector<double> busy_seconds;
    double at = 0;
  };

  Reading read() const;

  const board::Control& board_;
  Reading start_;
  Reading stop_;
};

}  // namespace usbeth::rig
