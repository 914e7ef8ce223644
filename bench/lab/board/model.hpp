// The boards that the lab can model. docs/board.md gives the reasons for these numbers.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace usbeth::lab {

// The model's one fitted number. It accounts for caches, uncached rings and PCIe too.
inline constexpr unsigned cycles_per_instruction = 4;
// Added to each return from an exception, so that a system call is not free.
inline constexpr unsigned trap_instructions = 100;
// xHCI's interrupt moderation.
inline constexpr std::chrono::microseconds completion_interval{40};

struct BoardCore {
  static constexpr unsigned a72 = 1024;

  unsigned mhz = 0;
  unsigned work_per_cycle = a72;  // the real board's capacity-dmips-mhz

  std::uint64_t instructions_per_second() const {
    return std::uint64_t{mhz} * 1'000'000 * work_per_cycle / a72 / cycles_per_instruction;
  }
};

struct BoardModel {
  std::string name;
  std::string title;
  std::vector<BoardCore> cores;
  bool interrupt_moves = false;

  std::string description() const { return "usbeth-lab's model of a " + title; }
};

std::vector<std::string> board_names();

// `mhz` is for the fastest cores, and the others keep their ratio. `cpus` takes only the first
// cores. Throws UsageError.
BoardModel make_board_model(std::string_view name, std::optional<unsigned> mhz = {},
                            std::optional<unsigned> cpus = {});

}  // namespace usbeth::lab
