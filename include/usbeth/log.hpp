// Logs go to standard error, one line each.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace usbeth::log {

enum class Level { debug, info, warning, error };

void set_level(Level level);
void write(Level level, std::string_view message);

inline void debug(std::string_view message) { write(Level::debug, message); }
inline void info(std::string_view message) { write(Level::info, message); }
inline void warning(std::string_view message) { write(Level::warning, message); }
inline void error(std::string_view message) { write(Level::error, message); }

// While it lives, a thread of its own writes the lines, so that a stuck terminal, pipe or disk
// holds up no caller. Of more than 512 that wait, the oldest are lost. Its end waits for the rest.
// The thread has the cores, the priority and the privileges of its maker.
class Background {
 public:
  Background();
  ~Background();
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
};

// For a message that a failing adapter could repeat for a week: twenty in a row, then one an hour,
// which says how many were left out.
class RateLimit {
 public:
  void write(Level level, std::string_view message, std::chrono::steady_clock::time_point now);

 private:
  std::chrono::steady_clock::time_point refilled_at_ = std::chrono::steady_clock::time_point::min();
  std::uint64_t left_out_ = 0;
};

}  // namespace usbeth::log

namespace usbeth {

// Text from a device, a file or a user, with control characters and broken UTF-8 replaced by
// '?', so that it cannot steer a terminal.
std::string printable(std::string_view text);

}  // namespace usbeth
