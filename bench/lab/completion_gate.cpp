#include "lab/completion_gate.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "usbeth/error.hpp"

namespace usbeth::lab {
namespace {

// Early, so that the gate stays open for a guest that keeps up.
constexpr unsigned check_after = 64;
// The first interrupter's ERDP, in qemu-xhci's registers.
constexpr std::uint64_t dequeue_pointer_offset = 0x1038;
// Set by each event, and again if the guest clears it with events left.
constexpr std::uint64_t event_handler_busy = 1U << 3U;

// The first number in hexadecimal after `label`.
std::uint64_t hex_after(const std::string& text, std::string_view label) {
  const std::size_t at = text.find("0x", text.find(label));
  if (at == std::string::npos) throw Error("QEMU's monitor does not show the USB controller");
  return std::strtoull(&text[at], nullptr, 16);
}

}  // namespace

bool CompletionGate::admit(unsigned events) {
  if (admitted_ + events > capacity) return false;
  admitted_ += events;
  return true;
}

void CompletionGate::delivered(unsigned events) {
  delivered_ += events;
  check_ring();
}

void CompletionGate::check_ring() {
  if (delivered_ < check_after || std::exchange(asking_, true)) return;
  if (!dequeue_pointer_) {
    return ask_("info pci", [this](const std::string& devices) {
      dequeue_pointer_ = hex_after(devices, "USB controller") + dequeue_pointer_offset;
      asking_ = false;
      check_ring();
    });
  }
  ask_(fmt::format("xp/w {:#x}", *dequeue_pointer_),
       [this, events = delivered_](const std::string& word) {
         asking_ = false;
         if ((hex_after(word, ":") & event_handler_busy) != 0) return;
         admitted_ -= events;
         delivered_ -= events;
       });
}

}  // namespace usbeth::lab
