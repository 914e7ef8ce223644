#include "netlink/shaper.hpp"

#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include "netlink/qdisc.hpp"

namespace usbeth::netlink {
namespace {

Message<tcmsg> tbf_message(int index, const ShaperRate& rate) {
  // For the FIFO that a kernel without a fair queue is left with.
  constexpr std::uint32_t fifo_bytes = 16 << 20;
  const tc_tbf_qopt options{
      .rate = {.linklayer = TC_LINKLAYER_ETHERNET, .rate = rate.bytes_per_second},
      .limit = fifo_bytes};
  return {{.tcm_ifindex = index, .tcm_handle = shaper_handle, .tcm_parent = TC_H_ROOT},
          {text_attribute(TCA_KIND, "tbf"),
           nested_attribute(TCA_OPTIONS, {attribute(TCA_TBF_PARMS, options),
                                          attribute(TCA_TBF_BURST, rate.burst)})}};
}

}  // namespace

void add_shaper(Netlink& netlink, int index, const ShaperRate& rate) {
  std::string usual = "fq_codel";
  for (const QdiscStatus& qdisc : list_qdiscs(netlink, index)) {
    if (qdisc.root && is_fair_queue(qdisc.kind)) usual = qdisc.kind;
  }
  netlink.change(RTM_NEWQDISC, NLM_F_CREATE | NLM_F_EXCL, tbf_message(index, rate));
  for (const std::string& kind : {usual, std::string("sfq")}) {
    try {
      return netlink.change<tcmsg>(RTM_NEWQDISC, NLM_F_CREATE | NLM_F_REPLACE,
                                   {{.tcm_ifindex = index,
                                     .tcm_handle = shaper_queue_handle,
                                     .tcm_parent = shaper_handle | 1},
                                    {text_attribute(TCA_KIND, kind)}});
    } catch (const NetlinkError&) {
      continue;  // the kernel lacks that kind
    }
  }
}

void change_shaper(Netlink& netlink, int index, const ShaperRate& rate) {
  netlink.change(RTM_NEWQDISC, 0, tbf_message(index, rate));
}

void remove_shaper(Netlink& netlink, int index) {
  netlink.change<tcmsg>(
      RTM_DELQDISC, 0,
      {{.tcm_ifindex = index, .tcm_handle = shaper_handle, .tcm_parent = TC_H_ROOT}});
}

std::optional<std::uint32_t> shaper_waits(Netlink& netlink, int index) {
  for (const auto& [header, attributes] : netlink.dump<tcmsg>(RTM_GETQDISC)) {
    if (header.tcm_ifindex == index && header.tcm_handle == shaper_handle)
      return value_of<tc_stats>(attributes, TCA_STATS).value_or(tc_stats{}).overlimits;
  }
  return std::nullopt;
}

}  // namespace usbeth::netlink
