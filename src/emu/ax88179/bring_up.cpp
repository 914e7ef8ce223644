#include "emu/ax88179/settings.hpp"

#include <optional>

namespace usbeth::emu::ax88179 {
namespace {

struct NativeWrite {
  std::size_t address;
  std::optional<std::uint8_t> value;  // empty if it depends on the link or on the driver
  std::string_view instruction;
};

// No source says what most of these do.
constexpr auto native_writes = std::to_array<NativeWrite>({
    {0xb9, 0x02, "write 0x02 to register 0xb9"},
    {reg::pause_low, {}, "write the pause level (0x55)"},
    {reg::pause_high, {}, "write the pause level (0x54)"},
    {reg::vlan_control, {}, "write the VLAN control (0x2b)"},
    {0x41, 0xff, "write 0xff to register 0x41"},
    {0x43, 0, "write 0 to register 0x43"},
    {0x46, 0, "write 0 to register 0x46"},
    {0x9e, 0, "write 0 to register 0x9e"},
    {0xb1, 0, "write 0 to register 0xb1"},
    {0xb5, 0xa5, "write 0xa5 to register 0xb5"},
    {0xb8, 0x29, "write 0x29 to register 0xb8"},
    {0x6e, 0x70, "write registers 0x6d to 0x6f"},
    {0xc0, {}, "write register 0xc0"},
    {0x0e, 0, "write 0 to register 0x0e"},
    {0xb7, 0x03, "open the data paths (0xb7)"},
});

// Native mode has no bit for 100 Mbit/s.
bool medium_matches(const RegisterFile& file, const Link& link, bool native) {
  if (!link.up()) return file.written[reg::medium];
  const bool gigabit = file.has(reg::medium, medium::gigabit);
  return gigabit == (link.speed == 1000) &&
         file.has(reg::medium, medium::full_duplex) == link.full_duplex &&
         (gigabit || native || file.has(reg::medium, medium::fast_ethernet) == (link.speed == 100));
}

// ASIX's driver has one set of values for 10 Mbit/s, and one for faster links.
std::string_view missing_for_speed(const RegisterFile& file, const Link& link) {
  if (!link.up()) return {};
  const bool slow = link.speed == 10;
  if (file.bytes[0x6d] != (slow ? 0xfa : 0x78) || file.bytes[0x6f] != (slow ? 0xff : 0)) {
    return "write the values for the link's speed to registers 0x6d to 0x6f";
  }
  if (file.bytes[0xc0] != (slow ? 0xfa : 0x40)) {
    return "write the value for the link's speed to register 0xc0";
  }
  return {};
}

std::string_view missing_in_either(const RegisterFile& file, const Link& link, bool native) {
  if (!file.has(reg::rx_control, rx_control::start)) return "set the start bit in RXCTL (0x0b)";
  if (!file.written[reg::queue_size]) return "write the bulk-IN queue settings (0x2e)";
  if (!medium_matches(file, link, native)) {
    return "write the link's speed and duplex to MEDIUM (0x22)";
  }
  return {};
}

}  // namespace

std::string_view missing_step(const RegisterFile& file, const Link& link) {
  if (!file.has(reg::phy_power, phy_power_on)) return "release the PHY through PHYPWR (0x26)";
  if (!file.has(reg::clock_select, clocks_running)) return "start the clocks (0x33)";
  if (!file.written[reg::node_id]) return "write the node ID (0x10)";
  return missing_in_either(file, link, false);
}

std::string_view missing_native_step(const RegisterFile& file, const Link& link) {
  for (const auto& [address, value, instruction] : native_writes) {
    if (!file.written[address] || (value && file.bytes[address] != *value)) return instruction;
  }
  if (!file.written[reg::header_check] || file.bytes[reg::header_check] > 1) {
    return "turn the header check on or off (0xcc)";
  }
  if (file.checks_headers() && (file.bytes[reg::monitor] & 0x1f) != 0x04) {
    return "write 4 to the low five bits of register 0x24";
  }
  const std::string_view missing = missing_in_either(file, link, true);
  return missing.empty() ? missing_for_speed(file, link) : missing;
}

}  // namespace usbeth::emu::ax88179
