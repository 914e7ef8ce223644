#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace usbeth::lab {

// Keeps the end of what the guest's kernel printed, and notices when it reports a bug.
class Console {
 public:
  static constexpr std::size_t kept_lines = 80;

  void append(std::string_view text);
  // The first line that reported an oops, a BUG or a panic.
  const std::optional<std::string>& crash() const { return crash_; }
  // Whether the xHCI driver was told that its event ring had overflowed.
  bool lost_usb_events() const { return lost_usb_events_; }
  // The last lines, indented and safe for a terminal.
  std::string tail() const;

 private:
  void end_line();

  std::deque<std::string> lines_;
  std::string partial_;
  std::optional<std::string> crash_;
  bool lost_usb_events_ = false;
};

}  // namespace usbeth::lab
