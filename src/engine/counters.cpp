#include "engine/counters.hpp"

namespace usbeth::engine {

std::vector<std::pair<std::string_view, std::uint64_t>> named(const Counters& counters) {
  const RxCounters& rx = counters.rx;
  const TxCounters& tx = counters.tx;
  std::vector<std::pair<std::string_view, std::uint64_t>> all{
      {"link.changes", counters.link_changes},
      {"link.report_overflows", counters.report_overflows},
      {"rx.frames", rx.frames},
      {"rx.bytes", rx.bytes},
      {"rx.urbs", rx.urbs},
      {"rx.packets", counters.port.packets},
      {"rx.acks_thinned", counters.port.acks_thinned},
      {"rx.malformed_urbs", rx.malformed_urbs},
      {"rx.restarts", counters.receiver_restarts},
      {"rx.drops.bad_frame", rx.bad_frame},
      {"rx.drops.tap_down", counters.port.down},
      {"rx.drops.tap_refused", counters.port.refused},
      {"tx.frames", tx.frames},
      {"tx.bytes", tx.bytes},
      {"tx.urbs", tx.urbs},
      {"tx.records", tx.records},
      {"tx.packets", tx.packets},
      {"tx.queued", counters.queued_frames},
      {"tx.ecn_marks", counters.queue.marked},
      {"tx.drops.queue_delay", counters.queue.delay},
      {"tx.drops.queue_full", counters.queue.overflow},
      {"tx.drops.malformed", counters.queue.malformed},
      {"tx.drops.too_long", counters.queue.too_long},
      {"tx.drops.link_down", tx.link_down},
      {"tx.drops.usb_error", tx.usb_error},
      {"usb_errors.stall", counters.stalls},
      {"usb_errors.protocol", counters.protocol_errors},
      {"usb_errors.babble", counters.babbles},
      {"recoveries", counters.recoveries}};
  if (const auto& chip = counters.chip) {
    all.insert(all.end(), {{"chip.rx_frames", chip->rx_frames},
                           {"chip.rx_missed", chip->rx_missed},
                           {"chip.rx_errors", chip->rx_errors},
                           {"chip.tx_frames", chip->tx_frames},
                           {"chip.tx_errors", chip->tx_errors},
                           {"chip.collisions", chip->collisions}});
  }
  return all;
}

}  // namespace usbeth::engine
