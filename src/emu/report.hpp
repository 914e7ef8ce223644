// An emulated adapter's counters, and the protocol violations of its driver.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "emu/fault.hpp"

namespace usbeth::emu {

struct Counters {
  struct Endpoint {
    std::uint64_t urbs = 0;  // completed, not cancelled
    std::uint64_t bytes = 0;
  };
  Endpoint control;
  Endpoint bulk_in;
  Endpoint bulk_out;
  Endpoint interrupt;

  std::uint64_t rx_frames = 0;   // packed into bulk-IN transfers, one record each
  std::uint64_t tx_records = 0;  // found in bulk-OUT transfers
  std::uint64_t tx_frames = 0;   // that reached the far end, after segmentation
  std::uint64_t pause_frames = 0;
  std::uint64_t violations = 0;
  std::uint64_t generated_frames = 0;
  std::uint64_t generator_late_us = 0;  // the most by which a transfer was completed late

  // In frames, by the place where they were lost. "rx" is toward the host.
  struct Drops {
    std::uint64_t rx_no_link = 0;
    std::uint64_t rx_wire_queue = 0;
    std::uint64_t rx_stopped = 0;  // the receiver was off
    std::uint64_t rx_filter = 0;
    std::uint64_t rx_too_long = 0;
    std::uint64_t rx_fifo = 0;
    std::uint64_t rx_flushed = 0;    // by a reset, or in a transfer that failed
    std::uint64_t rx_corrupted = 0;  // in a transfer that a fault damaged
    std::uint64_t tx_no_link = 0;
    std::uint64_t tx_stopped = 0;  // the transmitter was off
    std::uint64_t tx_invalid = 0;  // see the violations
    std::uint64_t tx_flushed = 0;  // by a reset
    std::uint64_t tx_far_end = 0;  // the far end was down
  };
  Drops drops;

  // A fault lasts while more were injected than cleared.
  struct Faults {
    std::uint64_t injected = 0;
    std::uint64_t cleared = 0;
  };
  std::array<Faults, all_fault_kinds.size()> faults;
  const Faults& of(FaultKind kind) const { return faults[static_cast<std::size_t>(kind)]; }
};

// Every counter under a name such as "bulk_in.urbs" or "drops.rx_fifo".
std::vector<std::pair<std::string_view, std::uint64_t>> named(const Counters& counters);

enum class ViolationKind {
  missing_step,       // traffic before an essential step of the bring-up
  bad_request,        // a vendor request that is unknown or malformed
  permanent_write,    // to EEPROM or eFuse
  locked_register,    // a write that the configuration lock refuses
  reserved_register,  // a write to a register that this chip uses for something else
  bad_endpoint,       // a transfer on an endpoint that is not configured
  misaligned_record,
  bad_record,  // a length or flags that make no sense
  bad_padding,
  transfer_too_long,
  frame_too_long,
  bad_offload,  // an offload request that does not match the frame
  bad_checksum_seed,
  rx_buffer_too_small,
  bad_patch,  // firmware written without the handshake around it
};

// Such as "missing-step".
std::string_view name_of(ViolationKind kind);

// Something that a driver did and that no shipping driver does.
struct Violation {
  ViolationKind kind = ViolationKind::bad_request;
  std::string message;
};

// "<kind>: <message>".
std::string describe(const Violation& violation);

struct RegisterWrite {
  // AX88179: "mac", "phy", "usb", and "request" for a bare command, whose number is the address.
  // Realtek: "pla", "usb", "phy", "sram".
  std::string_view space;
  std::uint16_t address = 0;
  std::size_t width = 0;    // in bytes, at most 8
  std::uint64_t value = 0;  // little-endian
  bool operator==(const RegisterWrite&) const = default;
};

}  // namespace usbeth::emu
