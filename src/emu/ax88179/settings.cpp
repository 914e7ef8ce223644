#include "emu/ax88179/settings.hpp"

#include <algorithm>

namespace usbeth::emu::ax88179 {
namespace {

constexpr std::size_t max_tagged_frame = 1518;
constexpr std::size_t max_jumbo_frame = 4088 + ethernet_header_size + tag_size;
constexpr std::size_t max_native_frame = 9216;
constexpr std::chrono::nanoseconds timer_tick{800};

void set_aggregation(const RegisterFile& file, bool native, const Traits& traits,
                     MacSettings& settings) {
  constexpr std::size_t max_size = 60;  // the trailer's offset has 16 bits
  const std::uint8_t control = file.bytes[reg::queue_control];
  if ((control & queue_control::by_timer) != 0) {
    settings.aggregate_timer = timer_tick * load_le16(file.bytes, reg::queue_timer);
  } else if ((control & queue_control::by_gap) != 0) {
    settings.aggregate_timer = timer_tick * file.bytes[reg::queue_gap];  // its unit is unknown
  }
  std::size_t size = file.bytes[reg::queue_size];  // in KiB
  if (!native) size = std::min(size, max_size);
  if (native && traits.large_queue_unit) size *= 2;
  if ((control & queue_control::by_size) == 0) size = settings.aggregate_timer ? max_size : 0;
  settings.aggregate_size = size * 1024;
  // Linux's buffers vouch for this limit. In native mode nothing does, so a whole jumbo frame may
  // go on top of the size.
  if (!native) settings.aggregate_limit = (size + 2) * 1024;
}

}  // namespace

MacSettings settings_in(const RegisterFile& file, const Link& link, bool native,
                        const Traits& traits) {
  MacSettings settings;
  const bool promiscuous = file.has(reg::rx_control, rx_control::promiscuous);
  std::copy_n(&file.bytes[reg::node_id], settings.address.size(), settings.address.begin());
  settings.accept_own = true;
  settings.accept_all_unicast = promiscuous;
  settings.accept_broadcast = promiscuous || file.has(reg::rx_control, rx_control::broadcast);
  if (promiscuous || file.has(reg::rx_control, rx_control::all_multicast)) {
    settings.accept_multicast = ~std::uint64_t{0};
  } else if (file.has(reg::rx_control, rx_control::hashed_multicast)) {
    settings.accept_multicast = load_le64(file.bytes, reg::multicast_filter);
  }

  const bool jumbo = file.has(reg::medium, medium::jumbo);
  settings.max_rx_frame = jumbo ? max_jumbo_frame : max_tagged_frame;
  // Linux sends two tags on a full frame, and jumbo frames without the jumbo bits on a slow link.
  settings.max_tx_frame =
      (jumbo || link.speed != 1000 ? max_jumbo_frame : max_tagged_frame) + tag_size;
  if (native) settings.max_rx_frame = settings.max_tx_frame = max_native_frame;
  settings.sends_pause = file.has(reg::medium, medium::send_pause) && link.pause;
  settings.obeys_pause = file.has(reg::medium, medium::obey_pause) && link.pause;
  set_aggregation(file, native, traits, settings);
  return settings;
}

}  // namespace usbeth::emu::ax88179
