// What a tracepoint saw on one core.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>

#include "trace/event.hpp"

namespace usbeth::trace {

using Nanos = std::chrono::nanoseconds;

struct CpuEvent {
  enum class Kind : std::uint8_t {
    interrupt_entry,
    interrupt_exit,  // `value` is what the handler returned
    softirq_entry,   // `value` is the vector
    softirq_exit,
    task_switch,  // `value` is the next thread, and `name` its name
    urb_submitted,
    urb_completed,
    // The driver hands a packet to the stack: by the backlog queue as usbnet does, or directly.
    packet_queued,
    packet_passed,
    packet_processed,  // the stack takes it up, on the core that RPS chose
    lost,              // events before this one did not fit the buffer
  };

  Kind kind = Kind::lost;
  Nanos time{};  // on the monotonic clock
  unsigned cpu = 0;
  std::uint32_t value = 0;  // of a URB or a packet, its length
  std::uint32_t pipe = 0;
  std::uint64_t urb = 0;
  std::uint32_t thread = 0;  // the one that was running; 0 if the core was idle
  std::array<char, 16> name{};

  // A pipe does not tell the bus.
  Endpoint endpoint(unsigned bus = 0) const {
    return {bus, pipe >> 8 & 0x7f, (pipe & 0x80) != 0, pipe >> 15 & 0xf,
            static_cast<TransferType>(pipe >> 30)};
  }
};

}  // namespace usbeth::trace
