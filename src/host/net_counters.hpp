// The kernel's packet counters. One that the machine lacks reads as zero.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "host/system_files.hpp"

namespace usbeth::host {

// By the names in /sys/class/net/NAME/statistics, such as "rx_packets"; empty if it is missing.
std::map<std::string, std::uint64_t> read_interface_counters(std::string_view interface,
                                                             const SystemFiles& files);

// For all interfaces together, and for IPv4 and IPv6 together.
struct StackCounters {
  std::uint64_t backlog_drops = 0;  // a core's input queue was full; kept in 32 bits
  std::uint64_t udp_receive_overflows = 0;
};

StackCounters read_stack_counters(const SystemFiles& files);

}  // namespace usbeth::host
