// The queueing disciplines of an interface's transmit side.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "netlink/netlink.hpp"

namespace usbeth::netlink {

struct QdiscStatus {
  std::string kind;
  bool root = false;
  std::uint32_t handle = 0;  // 0 for the kernel's own default
  std::uint32_t drops = 0;   // a root's include its children's
  Attributes settings;       // its kind and options, as set_root_qdisc takes them
  std::uint32_t frames = 0;  // passed on; each segment of an offloaded packet counts
};

// Whether that kind has no classes, and accepts the options that it reports.
bool is_simple_qdisc(std::string_view kind);
bool is_fair_queue(std::string_view kind);

// These throw NetlinkError.
std::vector<QdiscStatus> list_qdiscs(Netlink& netlink, int index);
std::optional<QdiscStatus> root_qdisc(std::string_view interface);
void set_root_qdisc(Netlink& netlink, int index, std::uint32_t handle, const Attributes& settings);
// Goes back to the kernel's default.
void reset_root_qdisc(Netlink& netlink, int index);

}  // namespace usbeth::netlink
