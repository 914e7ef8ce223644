// Keeps the guest's xHCI event ring from overflowing. It holds 256 events, and QEMU loses those
// that do not fit, where a real controller would wait. An endpoint that has lost one never
// completes a transfer again. ax88179_178a keeps 300 URBs in flight, and an emulator can finish
// them all before the guest runs again.
//
// So completions count against the ring until the controller's own register shows that the guest
// has emptied it. The guest's new URBs prove nothing: QEMU may have held them for some time.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "lab/monitor.hpp"

namespace usbeth::lab {

// One for all adapters, as they share the ring.
class CompletionGate {
 public:
  // The rest is for control and interrupt transfers, and the controller's own events.
  static constexpr unsigned capacity = 208;

  using Ask = std::function<void(std::string_view command, Monitor::Reader)>;
  explicit CompletionGate(Ask ask) : ask_(std::move(ask)) {}

  // Takes room for that many events, if there is any.
  bool admit(unsigned events);
  // QEMU has read the completions behind that many admitted events.
  void delivered(unsigned events);

 private:
  void check_ring();

  Ask ask_;
  std::optional<std::uint64_t> dequeue_pointer_;  // the register's address in the guest
  unsigned admitted_ = 0;
  unsigned delivered_ = 0;
  bool asking_ = false;
};

}  // namespace usbeth::lab
