// The lab's board, as a program in its guest sees it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "board/control_page.hpp"
#include "host/system_files.hpp"

namespace usbeth::board {

class Control {
 public:
  // Nothing on any other machine. Throws Error if the page is there and cannot be used.
  static std::optional<Control> find(const host::SystemFiles& files = {});

  const ControlPage& page() const { return *page_; }
  std::span<const ControlPage::Core> cores() const {
    return std::span(page_->cores).first(page_->core_count);
  }

  // Returns what it was before.
  bool set_fixed_speed(bool fixed) const;

  // These three need the fixed speed.
  void open_window() const;
  void close_window() const;
  // Puts the last window into the lab's profile, if it takes one.
  void keep_window(std::string_view label, std::uint64_t bytes) const;

 private:
  explicit Control(std::shared_ptr<ControlPage> page) : page_(std::move(page)) {}

  std::shared_ptr<ControlPage> page_;
};

// Sets the speed for as long as it lives. Without a board it does nothing.
class SpeedGuard {
 public:
  SpeedGuard(const Control* board, bool fixed)
      : board_(board), was_fixed_(board != nullptr && board->set_fixed_speed(fixed)) {}
  ~SpeedGuard() {
    if (board_ != nullptr) board_->set_fixed_speed(was_fixed_);
  }
  SpeedGuard(const SpeedGuard&) = delete;
  SpeedGuard& operator=(const SpeedGuard&) = delete;

 private:
  const Control* board_;
  bool was_fixed_;
};

}  // namespace usbeth::board
