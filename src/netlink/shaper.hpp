// The qdiscs with which usbeth holds senders back on a congested TAP: a tbf, and a fair queue under
// it. They only ever stand in for the kernel's default, and count as that wherever settings are
// saved.
#pragma once

#include <cstdint>
#include <optional>

#include "netlink/netlink.hpp"

namespace usbeth::netlink {

inline constexpr std::uint32_t shaper_handle = 0x7be0U << 16;
inline constexpr std::uint32_t shaper_queue_handle = 0x7be1U << 16;

// Whether somebody other than the kernel and usbeth has added the qdisc with that handle.
constexpr bool is_users_qdisc(std::uint32_t handle) {
  return handle != 0 && handle != shaper_handle && handle != shaper_queue_handle;
}

struct ShaperRate {
  std::uint32_t bytes_per_second = 0;
  std::uint32_t burst = 0;  // bytes
};

// These throw NetlinkError, also if a user's qdisc is or has come in the way.
void add_shaper(Netlink& netlink, int index, const ShaperRate& rate);
void change_shaper(Netlink& netlink, int index, const ShaperRate& rate);
void remove_shaper(Netlink& netlink, int index);

// How often it has had to make a packet wait. Nothing if it is no longer there.
std::optional<std::uint32_t> shaper_waits(Netlink& netlink, int index);

}  // namespace usbeth::netlink
