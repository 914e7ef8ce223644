// What passes between the lab and its plugin in QEMU, besides the clock and the control page.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

#include "board/control_page.hpp"
#include "lab/board/host_cpu.hpp"

namespace usbeth::lab {

// From the plugin, on a socket. The board stands still until the lab sends it back.
struct BoardMessage {
  // At fixed speed the emulators run now, and not again until the next message. At full speed they
  // run whenever they have work.
  bool fixed_speed = false;
  int host_cpu = any_host_cpu;
};

inline constexpr std::size_t guest_page_size = 4096;

// An address in user space means something else in each process, but a page of code is a plain
// copy from its file. So its hash identifies the program.
inline std::uint64_t hash_page(const char* page) {
  return std::hash<std::string_view>()({page, guest_page_size});
}

using CoreCounts = std::array<std::uint64_t, board::most_cores>;

// How often each translated block of code has run at fixed speed.
struct BlockCounts {
  struct Block {
    std::uint64_t address;
    std::uint64_t page_hash;  // 0 for the kernel's code
    std::uint64_t instructions;
    CoreCounts runs;
  };

  std::atomic<std::uint64_t> size;
  std::array<Block, 1U << 22U> blocks;  // only those in use take memory
};

}  // namespace usbeth::lab
