#include "board/control.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <chrono>
#include <thread>

#include "usbeth/error.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::board {
namespace {

template <typename Value>
Value change(Setting<Value>& setting, Value value) {
  const Value before = setting.wanted;
  setting.wanted = value;
  while (setting.actual != setting.wanted) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  return before;
}

}  // namespace

std::optional<Control> Control::find(const host::SystemFiles& files) {
  if (!files.exists(control_page_path)) return std::nullopt;
  const Fd file(::open(files.locate(control_page_path).c_str(), O_RDWR | O_CLOEXEC));
  void* page =
      file ? ::mmap(nullptr, control_page_size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0)
           : MAP_FAILED;
  if (page == MAP_FAILED) throw_errno("cannot reach the lab's board");
  return Control({static_cast<ControlPage*>(page),
                  [](ControlPage* mapped) { ::munmap(mapped, control_page_size); }});
}

bool Control::set_fixed_speed(bool fixed) const { return change(page_->fixed_speed, fixed); }

void Control::open_window() const {
  close_window();  // a failed run may have left one open
  change(page_->window, Window::open);
}

void Control::close_window() const { change(page_->window, Window::closed); }

void Control::keep_window(std::string_view label, std::uint64_t bytes) const {
  page_->window_label.set(label);
  page_->window_bytes = bytes;
  change(page_->window, Window::keep);
}

}  // namespace usbeth::board
