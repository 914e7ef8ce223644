#include "rig/instruction_meter.hpp"

#include <algorithm>

#include "host/process.hpp"

namespace usbeth::rig {

InstructionMeter::InstructionMeter(const board::Control& board) : board_(board) {
  board.open_window();
  start_ = read();
}

void InstructionMeter::stop() {
  stop_ = read();
  board_.close_window();
}

InstructionMeter::Reading InstructionMeter::read() const {
  Reading reading{.at = host::now()};
  for (const auto& core : board_.cores()) {
    reading.instructions.push_back(core.instructions);
    reading.busy_seconds.push_back(static_cast<double>(core.instructions + core.spun) /
                                   static_cast<double>(core.instructions_per_second));
  }
  return reading;
}

void InstructionMeter::fill(result::Window& window) const {
  for (result::CpuTime& cpu : window.cpus) {
    cpu.instructions = stop_.instructions.at(cpu.cpu) - start_.instructions.at(cpu.cpu);
    cpu.total_seconds = stop_.at - start_.at;
    // A count can be one turn of the core ahead of the clock.
    cpu.busy_seconds = std::min(stop_.busy_seconds.at(cpu.cpu) - start_.busy_seconds.at(cpu.cpu),
                                cpu.total_seconds);
  }
}

}  // namespace usbeth::rig
