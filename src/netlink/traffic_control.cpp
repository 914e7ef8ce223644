#include "netlink/traffic_control.hpp"

#include <fmt/core.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "netlink/qdisc.hpp"
#include "netlink/shaper.hpp"
#include "netlink/tc_filters.hpp"

namespace usbeth::netlink {
namespace {

// Of the others, red and its kin do not report a table that they need.
bool is_carried_qdisc(std::string_view kind) {
  constexpr std::array kinds{"htb",
                             "hfsc",
                             "drr",
                             "qfq",
                             "prio",
                             "ets",
                             "tbf",
                             "netem",
                             "pie",
                             "fq_pie",
                             "hhf",
                             "sfb",
                             "noqueue",
                             "ingress",
                             "clsact",
                             "pfifo_fast",
                             "pfifo_head_drop"};
  return is_simple_qdisc(kind) || std::ranges::count(kinds, kind) != 0;
}

// Any other makes its classes itself.
bool has_explicit_classes(std::string_view kind) {
  return kind == "htb" || kind == "hfsc" || kind == "drr" || kind == "qfq";
}

std::string kind_of(const TcObject& object) { return text_of(object.attributes, TCA_KIND); }

std::string format_handle(std::uint32_t handle) {
  const std::string major = fmt::format("{:x}:", TC_H_MAJ(handle) >> 16);
  return TC_H_MIN(handle) == 0 ? major : fmt::format("{}{:x}", major, TC_H_MIN(handle));
}

class TreeReader {
 public:
  TreeReader(Netlink& netlink, const Link& link, std::vector<Message<tcmsg>> qdiscs,
             Strings& not_carried)
      : netlink_(netlink), link_(link), not_carried_(not_carried), qdiscs_(std::move(qdiscs)) {
    for (auto& each : netlink.dump<tcmsg>(RTM_GETTCLASS, {{.tcm_ifindex = link.index}})) {
      const tcmsg& header = each.header;
      if (TC_H_MIN(header.tcm_handle) == 0) continue;
      const bool on_top = header.tcm_parent == TC_H_ROOT;
      classes_[on_top ? TC_H_MAJ(header.tcm_handle) : header.tcm_parent].push_back(std::move(each));
    }
  }

  std::vector<TcObject> read() {
    for (const std::uint32_t parent : {TC_H_ROOT, TC_H_INGRESS}) {
      for (const auto& qdisc : qdiscs_) {
        if (qdisc.header.tcm_parent == parent) read_qdisc(qdisc);
      }
    }
    return tree_;
  }

 private:
  void read_qdisc(const Message<tcmsg>& qdisc) {
    const std::uint32_t handle = qdisc.header.tcm_handle;
    const std::string kind = text_of(qdisc.attributes, TCA_KIND);
    const bool shared = !only(qdisc.attributes, {TCA_INGRESS_BLOCK, TCA_EGRESS_BLOCK}).empty();
    if (shared || !is_carried_qdisc(kind)) {
      not_carried_.push_back(fmt::format("the {} qdisc {}on {}", kind,
                                         shared ? "with shared filters " : "", link_.name));
      return;
    }
    Attributes kept = only(qdisc.attributes, {TCA_KIND, TCA_OPTIONS, TCA_STAB});
    if (kind == "htb") {
      edit_nested(kept, TCA_OPTIONS, [](Attributes& options) {
        edit_value<tc_htb_glob>(options, TCA_HTB_INIT, [](tc_htb_glob& htb) {
          htb.version = TC_HTB_PROTOVER;  // it reports a longer number than it accepts
          htb.direct_pkts = 0;
        });
      });
    }
    if (kind == "sfq") {
      edit_value<tc_sfq_qopt_v1>(kept, TCA_OPTIONS, [](tc_sfq_qopt_v1& sfq) { sfq.stats = {}; });
    }
    tree_.push_back({RTM_NEWQDISC, handle, qdisc.header.tcm_parent, 0, kept});

    std::vector<std::uint32_t> parents{handle};
    if (kind == "clsact") parents = {handle | TC_H_MIN_INGRESS, handle | TC_H_MIN_EGRESS};
    if (has_explicit_classes(kind)) read_classes(parents);
    for (const auto& child : qdiscs_) {
      const std::uint32_t parent = child.header.tcm_parent;
      if (TC_H_MAJ(parent) == handle && handle != TC_H_MAJ(TC_H_ROOT)) read_qdisc(child);
    }
    for (auto& filter : list_filters(netlink_, link_, parents, not_carried_)) {
      tree_.push_back(std::move(filter));
    }
  }

  // Given the qdisc's handle, appends its classes', each after its parent's.
  void read_classes(std::vector<std::uint32_t>& parents) {
    for (std::size_t i = 0; i < parents.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
      const std::uint32_t parent = parents[i];
      for (const auto& [header, attributes] : classes_[parent]) {
        parents.push_back(header.tcm_handle);
        tree_.push_back({RTM_NEWTCLASS, header.tcm_handle, parent, 0,
                         only(attributes, {TCA_KIND, TCA_OPTIONS})});
      }
    }
  }

  Netlink& netlink_;
  const Link& link_;
  Strings& not_carried_;
  std::vector<Message<tcmsg>> qdiscs_;
  std::map<std::uint32_t, std::vector<Message<tcmsg>>> classes_;  // by parent
  std::vector<TcObject> tree_;
};

// The kernel reports only the parameters of a size table, and wants the table.
void add_size_table(Attributes& stab) {
  constexpr unsigned atm_cell = 53, atm_payload = 48;
  const auto spec = value_of<tc_sizespec>(stab, TCA_STAB_BASE).value_or(tc_sizespec{});
  if (spec.tsize == 0) return;
  Attribute table{TCA_STAB_DATA, {}};
  for (unsigned i = 1; i <= spec.tsize; ++i) {
    unsigned size = std::max(i << spec.cell_log, spec.mpu);
    if (spec.linklayer == TC_LINKLAYER_ATM)
      size = (size + atm_payload - 1) / atm_payload * atm_cell;
    const auto entry = static_cast<std::uint16_t>(size >> spec.size_log);
    std::ranges::copy(bytes_of(entry), std::back_inserter(table.data));
  }
  stab.push_back(table);
}

// CoDel rounds its times down both ways, so they would shrink with each trip.
void round_times_up(Attributes& attributes, std::initializer_list<std::uint16_t> types) {
  edit_nested(attributes, TCA_OPTIONS, [&](Attributes& options) {
    for (const auto type : types) edit_value<std::uint32_t>(options, type, [](auto& us) { ++us; });
  });
}

}  // namespace

std::map<int, std::vector<TcObject>> list_traffic_control(Netlink& netlink,
                                                          const std::vector<Link>& links,
                                                          Strings& not_carried) {
  std::map<int, std::vector<Message<tcmsg>>> qdiscs;
  for (auto& each : netlink.dump<tcmsg>(RTM_GETQDISC)) {
    if (is_users_qdisc(each.header.tcm_handle))
      qdiscs[each.header.tcm_ifindex].push_back(std::move(each));
  }
  std::map<int, std::vector<TcObject>> trees;
  for (const Link& link : links) {
    if (!qdiscs.contains(link.index)) continue;
    trees[link.index] = TreeReader(netlink, link, qdiscs[link.index], not_carried).read();
  }
  return trees;
}

std::string describe(const TcObject& object) {
  if (object.type != RTM_NEWTFILTER) {
    return fmt::format("the {} {} {}", kind_of(object),
                       object.type == RTM_NEWQDISC ? "qdisc" : "class",
                       format_handle(object.handle));
  }
  return fmt::format("the {} filter {:#x} with priority {} under {}", kind_of(object),
                     object.handle, TC_H_MAJ(object.info) >> 16, format_handle(object.parent));
}

Attributes request_for(const TcObject& object, const Renumbering& renumbering) {
  const std::string kind = kind_of(object);
  Attributes attributes = object.attributes;
  edit_nested(attributes, TCA_STAB, add_size_table);
  if (object.type == RTM_NEWTFILTER) {
    edit_nested(attributes, TCA_OPTIONS,
                [&](Attributes& options) { complete_filter(kind, options, renumbering); });
  } else if (kind == "sfq") {
    // Setting even the default limit would cut the flows down to it.
    edit_value<tc_sfq_qopt>(attributes, TCA_OPTIONS, [](tc_sfq_qopt& sfq) {
      if (sfq.flows > sfq.limit) sfq.limit = 0;
    });
  } else if (kind == "codel") {
    round_times_up(attributes, {TCA_CODEL_TARGET, TCA_CODEL_INTERVAL, TCA_CODEL_CE_THRESHOLD});
  } else if (kind == "fq_codel") {
    round_times_up(attributes,
                   {TCA_FQ_CODEL_TARGET, TCA_FQ_CODEL_INTERVAL, TCA_FQ_CODEL_CE_THRESHOLD});
  }
  return marked_nested(attributes, {TCA_OPTIONS, TCA_STAB});
}

void add_tc_object(Netlink& netlink, int index, const TcObject& object,
                   const Renumbering& renumbering) {
  const tcmsg header{.tcm_ifindex = index,
                     .tcm_handle = object.handle,
                     .tcm_parent = object.parent,
                     .tcm_info = object.info};
  netlink.change<tcmsg>(object.type, NLM_F_CREATE | NLM_F_EXCL,
                        {header, request_for(object, renumbering)});
}

void clear_traffic_control(Netlink& netlink, int index, const std::vector<TcObject>& objects) {
  for (const TcObject& object : objects) {
    if (object.type != RTM_NEWQDISC) continue;
    if (object.parent == TC_H_ROOT) reset_root_qdisc(netlink, index);
    if (object.parent != TC_H_INGRESS) continue;
    try {
      netlink.change<tcmsg>(RTM_DELQDISC, 0, {{.tcm_ifindex = index, .tcm_parent = TC_H_INGRESS}});
    } catch (const NetlinkError& error) {
      if (error.code() != ENOENT && error.code() != EINVAL) throw;  // it has none
    }
  }
}

}  // namespace usbeth::netlink
