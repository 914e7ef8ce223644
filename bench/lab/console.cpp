#include "lab/console.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "usbeth/log.hpp"

namespace usbeth::lab {
namespace {

constexpr std::size_t longest_line = 1000;

bool reports_crash(std::string_view line) {
  // "[#1]" numbers the first oops of any kind.
  constexpr std::array signs{" BUG: ", " kernel BUG at ", " [#1]", " Kernel panic - "};
  return std::ranges::any_of(signs, [&](const char* sign) { return line.find(sign) != line.npos; });
}

}  // namespace

void Console::append(std::string_view text) {
  for (const char c : text) {
    if (c == '\n') {
      end_line();
    } else if (c != '\r' && partial_.size() < longest_line) {
      partial_ += c;
    }
  }
}

void Console::end_line() {
  lines_.push_back(printable(std::exchange(partial_, {})));
  if (!crash_ && reports_crash(lines_.back())) crash_ = lines_.back();
  // Type 37 is xHCI's Host Controller Event, which QEMU sends only when the ring is full.
  lost_usb_events_ |= lines_.back().ends_with("ERROR unknown event type 37");
  if (lines_.size() > kept_lines) lines_.pop_front();
}

std::string Console::tail() const {
  std::string text;
  for (const auto& line : lines_) text += "  " + line + "\n";
  if (!partial_.empty()) text += "  " + printable(partial_) + "\n";
  return text;
}

}  // namespace usbeth::lab
