#include "netlink/qdisc.hpp"

#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "netlink/link.hpp"

namespace usbeth::netlink {

bool is_simple_qdisc(std::string_view kind) {
  constexpr std::array kinds{"sfq", "fq", "fq_codel", "codel", "cake", "pfifo", "bfifo"};
  return std::ranges::count(kinds, kind) != 0;
}

bool is_fair_queue(std::string_view kind) {
  return kind == "fq_codel" || kind == "sfq" || kind == "fq" || kind == "cake" || kind == "fq_pie";
}

std::vector<QdiscStatus> list_qdiscs(Netlink& netlink, int index) {
  std::vector<QdiscStatus> qdiscs;
  for (const auto& [header, attributes] : netlink.dump<tcmsg>(RTM_GETQDISC)) {
    if (header.tcm_ifindex != index || header.tcm_parent == TC_H_INGRESS) continue;
    const auto counts = value_of<tc_stats>(attributes, TCA_STATS).value_or(tc_stats{});
    qdiscs.push_back({text_of(attributes, TCA_KIND), header.tcm_parent == TC_H_ROOT,
                      header.tcm_handle, counts.drops, only(attributes, {TCA_KIND, TCA_OPTIONS}),
                      counts.packets});
  }
  return qdiscs;
}

std::optional<QdiscStatus> root_qdisc(std::string_view interface) {
  Netlink netlink;
  const auto link = find_link(netlink, interface);
  if (!link) return std::nullopt;
  for (const auto& qdisc : list_qdiscs(netlink, link->index)) {
    if (qdisc.root) return qdisc;
  }
  return std::nullopt;
}

void set_root_qdisc(Netlink& netlink, int index, std::uint32_t handle, const Attributes& settings) {
  netlink.change<tcmsg>(
      RTM_NEWQDISC, NLM_F_CREATE | NLM_F_REPLACE,
      {{.tcm_ifindex = index, .tcm_handle = handle, .tcm_parent = TC_H_ROOT}, settings});
}

void reset_root_qdisc(Netlink& netlink, int index) {
  try {
    netlink.change<tcmsg>(RTM_DELQDISC, 0, {{.tcm_ifindex = index, .tcm_parent = TC_H_ROOT}});
  } catch (const NetlinkError& error) {
    if (error.code() != ENOENT) throw;  // it has the default already
  }
}

}  // namespace usbeth::netlink
