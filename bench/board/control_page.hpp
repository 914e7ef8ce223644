// The memory that the lab's board shares with its guest, as a PCI device. Through it a program
// reads each core's instruction count, chooses the speed, and marks the windows to profile.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

namespace usbeth::board {

inline constexpr std::size_t most_cores = 6;
inline constexpr std::size_t control_page_size = 4096;
// In the guest. Elsewhere there is no such file.
inline constexpr const char* control_page_path = "/run/lab/board";

// A string in a buffer of fixed size. A longer one is truncated.
class Text {
 public:
  void set(std::string_view text) { bytes_.at(text.copy(bytes_.data(), bytes_.size() - 1)) = 0; }
  std::string get() const { return {bytes_.begin(), std::ranges::find(bytes_, 0)}; }

 private:
  std::array<char, 256> bytes_{};
};

enum class Window : std::uint64_t { closed, open, keep };

// The guest writes `wanted`, and waits until the host has made it `actual`.
template <typename Value>
struct Setting {
  std::atomic<Value> wanted{};
  std::atomic<Value> actual{};
};

struct ControlPage {
  struct Core {
    std::uint64_t mhz = 0;
    std::uint64_t instructions_per_second = 0;
    // These two stand still at full speed.
    std::atomic<std::uint64_t> instructions = 0;
    std::atomic<std::uint64_t> spun = 0;  // time on a lock or in a delay, in instructions not run
  };

  Text name;
  Text description;
  Text far_end;  // how it is held back, which depends on the host's kernel
  std::uint64_t core_count = 0;
  std::array<Core, most_cores> cores;

  Setting<bool> fixed_speed;
  // `keep` puts the last window into the profile, with this label and count of bytes.
  Setting<Window> window;
  Text window_label;
  std::uint64_t window_bytes = 0;
};
static_assert(sizeof(ControlPage) <= control_page_size);

}  // namespace usbeth::board
