// The table in /proc/interrupts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/system_files.hpp"

namespace usbeth::host {

struct Interrupt {
  std::string label;  // "46", or "LOC" for one that has no number
  std::optional<unsigned> number;
  std::vector<std::uint64_t> counts;  // by column; a row may have fewer than the table
  std::vector<std::string> handlers;  // such as "xhci-hcd:usb1"; only where it has a number
  std::string chip;                   // the first word of the interrupt controller's name
  bool misaligned = false;            // its counts cannot be matched with the CPUs

  std::uint64_t total() const;
  // Its affinity cannot be changed, as on a Raspberry Pi.
  bool is_stuck() const;
  // Its counts are missing or misaligned, or one is no plain number, such as "123,456".
  bool is_garbled() const;
  // "xhci", "ehci", "ohci", "uhci", "dwc2" or "dwc_otg"; empty if it serves no USB host.
  std::string_view usb_host() const;
};

struct InterruptTable {
  std::vector<unsigned> cpus;  // of each column; offline ones have none
  std::vector<Interrupt> rows;

  const Interrupt* find(unsigned number) const;
  // Empty if it has never fired.
  std::optional<unsigned> busiest_cpu(const Interrupt& row) const;
};

// Reads a damaged or partial table as far as it goes, and a pasted or wrapped one as if it were
// clean.
InterruptTable parse_interrupts(std::string_view text);
InterruptTable read_interrupts(const SystemFiles& files = {});

}  // namespace usbeth::host
