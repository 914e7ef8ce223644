#include "emu/report.hpp"

#include <fmt/core.h>

namespace usbeth::emu {

std::vector<std::pair<std::string_view, std::uint64_t>> named(const Counters& counters) {
  const Counters::Drops& drops = counters.drops;
  Counters::Faults faults;
  for (const Counters::Faults& kind : counters.faults) {
    faults.injected += kind.injected;
    faults.cleared += kind.cleared;
  }
  return {
      {"control.urbs", counters.control.urbs},
      {"control.bytes", counters.control.bytes},
      {"bulk_in.urbs", counters.bulk_in.urbs},
      {"bulk_in.bytes", counters.bulk_in.bytes},
      {"bulk_out.urbs", counters.bulk_out.urbs},
      {"bulk_out.bytes", counters.bulk_out.bytes},
      {"interrupt.urbs", counters.interrupt.urbs},
      {"interrupt.bytes", counters.interrupt.bytes},
      {"rx_frames", counters.rx_frames},
      {"tx_records", counters.tx_records},
      {"tx_frames", counters.tx_frames},
      {"pause_frames", counters.pause_frames},
      {"violations", counters.violations},
      {"generated_frames", counters.generated_frames},
      {"generator_late_us", counters.generator_late_us},
      {"faults.injected", faults.injected},
      {"faults.cleared", faults.cleared},
      {"drops.rx_no_link", drops.rx_no_link},
      {"drops.rx_wire_queue", drops.rx_wire_queue},
      {"drops.rx_stopped", drops.rx_stopped},
      {"drops.rx_filter", drops.rx_filter},
      {"drops.rx_too_long", drops.rx_too_long},
      {"drops.rx_fifo", drops.rx_fifo},
      {"drops.rx_flushed", drops.rx_flushed},
      {"drops.rx_corrupted", drops.rx_corrupted},
      {"drops.tx_no_link", drops.tx_no_link},
      {"drops.tx_stopped", drops.tx_stopped},
      {"drops.tx_invalid", drops.tx_invalid},
      {"drops.tx_flushed", drops.tx_flushed},
      {"drops.tx_far_end", drops.tx_far_end},
  };
}

std::string_view name_of(ViolationKind kind) {
  constexpr std::array names{"missing-step",      "bad-request",         "permanent-write",
                             "locked-register",   "reserved-register",   "bad-endpoint",
                             "misaligned-record", "bad-record",          "bad-padding",
                             "transfer-too-long", "frame-too-long",      "bad-offload",
                             "bad-checksum-seed", "rx-buffer-too-small", "bad-patch"};
  static_assert(names.size() == static_cast<std::size_t>(ViolationKind::bad_patch) + 1);
  return names.at(static_cast<std::size_t>(kind));
}

std::string describe(const Violation& violation) {
  return fmt::format("{}: {}", name_of(violation.kind), violation.message);
}

}  // namespace usbeth::emu
