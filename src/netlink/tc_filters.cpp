// A filter is reported with counters and times among its settings, which the kernel refuses or
// which would make two reports differ. The two tables say where each kind has them.
#include "netlink/tc_filters.hpp"

#include <fmt/core.h>
#include <linux/pkt_cls.h>
#include <linux/rtnetlink.h>
#include <linux/tc_act/tc_connmark.h>
#include <linux/tc_act/tc_csum.h>
#include <linux/tc_act/tc_ct.h>
#include <linux/tc_act/tc_ctinfo.h>
#include <linux/tc_act/tc_gact.h>
#include <linux/tc_act/tc_mirred.h>
#include <linux/tc_act/tc_nat.h>
#include <linux/tc_act/tc_pedit.h>
#include <linux/tc_act/tc_skbedit.h>
#include <linux/tc_act/tc_skbmod.h>
#include <linux/tc_act/tc_vlan.h>

#include <algorithm>
#include <array>
#include <set>

namespace usbeth::netlink {
namespace {

// The numbers of its attributes; 0 if it has no such one.
struct FilterKind {
  std::string_view name;
  std::uint16_t actions = 0;
  std::uint16_t police = 0;  // the old way to give one police action
  std::uint16_t flags = 0;
  std::uint16_t counters = 0;
  bool newest_first = false;  // in a report, and in matching
};

constexpr auto filter_kinds = std::to_array<FilterKind>({
    {"u32", TCA_U32_ACT, TCA_U32_POLICE, TCA_U32_FLAGS, TCA_U32_PCNT},
    {"fw", TCA_FW_ACT, TCA_FW_POLICE},
    {"matchall", TCA_MATCHALL_ACT, 0, TCA_MATCHALL_FLAGS, TCA_MATCHALL_PCNT},
    {"flower", TCA_FLOWER_ACT, 0, TCA_FLOWER_FLAGS, TCA_FLOWER_IN_HW_COUNT},
    {"basic", TCA_BASIC_ACT, TCA_BASIC_POLICE, 0, TCA_BASIC_PCNT, true},
    {"bpf", TCA_BPF_ACT, TCA_BPF_POLICE, TCA_BPF_FLAGS_GEN, 0, true},
    {"flow", TCA_FLOW_ACT, TCA_FLOW_POLICE},
    {"route", TCA_ROUTE4_ACT, TCA_ROUTE4_POLICE},
    {"cgroup", TCA_CGROUP_ACT, TCA_CGROUP_POLICE},
});

struct ActionKind {
  std::string_view name;
  std::uint16_t parameters = 0;  // these start with tc_gen
  std::uint16_t times = 0;
};

constexpr auto action_kinds = std::to_array<ActionKind>({
    {"mirred", TCA_MIRRED_PARMS, TCA_MIRRED_TM},
    {"gact", TCA_GACT_PARMS, TCA_GACT_TM},
    {"police", 0, TCA_POLICE_TM},
    {"connmark", TCA_CONNMARK_PARMS, TCA_CONNMARK_TM},
    {"ctinfo", TCA_CTINFO_ACT, TCA_CTINFO_TM},
    {"ct", TCA_CT_PARMS, TCA_CT_TM},
    {"skbedit", TCA_SKBEDIT_PARMS, TCA_SKBEDIT_TM},
    {"skbmod", TCA_SKBMOD_PARMS, TCA_SKBMOD_TM},
    {"pedit", TCA_PEDIT_PARMS, TCA_PEDIT_TM},
    {"csum", TCA_CSUM_PARMS, TCA_CSUM_TM},
    {"vlan", TCA_VLAN_PARMS, TCA_VLAN_TM},
    {"nat", TCA_NAT_PARMS, TCA_NAT_TM},
});

const FilterKind* find_filter_kind(std::string_view name) {
  const auto* found = std::ranges::find(filter_kinds, name, &FilterKind::name);
  return found == filter_kinds.end() ? nullptr : found;
}

// Returns false for a kind that is not carried.
bool clean_action(std::string_view name, Attributes& options) {
  const auto* kind = std::ranges::find(action_kinds, name, &ActionKind::name);
  if (kind == action_kinds.end()) return false;
  const auto clear_users = [](auto& action) { action.refcnt = action.bindcnt = 0; };
  options = without(options, {kind->times});
  edit_value<tc_gact>(options, kind->parameters, clear_users);
  if (name == "police") edit_value<tc_police>(options, TCA_POLICE_TBF, clear_users);
  if (name == "pedit") edit_value<tc_gact>(options, TCA_PEDIT_PARMS_EX, clear_users);
  if (name == "ctinfo") {
    options = without(options, {TCA_CTINFO_STATS_DSCP_SET, TCA_CTINFO_STATS_DSCP_ERROR,
                                TCA_CTINFO_STATS_CPMARK_SET});
  }
  return true;
}

// Calls `change` with the name and the options of each.
template <typename Change>
void edit_actions(const FilterKind& kind, Attributes& options, Change change) {
  edit_nested(options, kind.police, [&](Attributes& police) { change("police", police); });
  edit_nested(options, kind.actions, [&](Attributes& list) {
    for (Attribute& entry : list) {
      Attributes action = only(decode(entry.data), {TCA_ACT_KIND, TCA_ACT_OPTIONS, TCA_ACT_COOKIE,
                                                    TCA_ACT_FLAGS, TCA_ACT_HW_STATS});
      const std::string name = text_of(action, TCA_ACT_KIND);
      edit_nested(action, TCA_ACT_OPTIONS, [&](Attributes& inner) { change(name, inner); });
      entry.data = encode(marked_nested(action, {TCA_ACT_OPTIONS}));
    }
  });
}

// Returns what keeps it from being carried, if anything does.
std::string clean_filter(TcObject& filter) {
  const std::string name = text_of(filter.attributes, TCA_KIND);
  const FilterKind* kind = find_filter_kind(name);
  if (kind == nullptr) return name + " filter";
  std::string obstacle;
  edit_nested(filter.attributes, TCA_OPTIONS, [&](Attributes& options) {
    // The program goes with the filter.
    if (name == "bpf" && !data_of(options, TCA_BPF_ID).empty()) obstacle = "eBPF filter";
    options = without(options, {kind->counters});
    edit_value<std::uint32_t>(options, kind->flags, [](std::uint32_t& flags) {
      flags &= ~std::uint32_t{TCA_CLS_FLAGS_IN_HW | TCA_CLS_FLAGS_NOT_IN_HW};
    });
    if (name == "u32") {
      edit_value<tc_u32_mark>(options, TCA_U32_MARK, [](tc_u32_mark& mark) { mark.success = 0; });
    }
    edit_actions(*kind, options, [&](const std::string& action, Attributes& inner) {
      if (!clean_action(action, inner)) obstacle = action + " action";
    });
  });
  return obstacle;
}

// The filters of one priority, of which the kernel reports a heading first.
struct FilterList {
  TcObject heading;
  std::vector<TcObject> tables;  // u32's hash tables
  std::vector<TcObject> filters;
  std::uint32_t root_table = 0;
};

// The kernel makes each list's root table, which it reports last, and numbers them in turn. So
// they are left out, and their filters do not name them.
void separate_u32_tables(FilterList& list) {
  const auto is_table = [](const TcObject& each) { return TC_U32_KEY(each.handle) == 0; };
  std::ranges::copy_if(list.filters, std::back_inserter(list.tables), is_table);
  std::erase_if(list.filters, is_table);
  if (list.tables.empty()) return;
  list.root_table = list.tables.back().handle;
  list.tables.pop_back();
  std::ranges::reverse(list.tables);
  for (TcObject& filter : list.filters) {
    if (TC_U32_HTID(filter.handle) != list.root_table) continue;
    filter.handle = TC_U32_NODE(filter.handle);
    edit_nested(filter.attributes, TCA_OPTIONS,
                [](Attributes& options) { options = without(options, {TCA_U32_HASH}); });
  }
}

std::vector<TcObject> in_order_of_adding(std::vector<FilterList> lists) {
  std::multimap<std::uint32_t, FilterList> sorted;  // by root table; equals keep their order
  for (FilterList& list : lists) {
    const std::string name = text_of(list.heading.attributes, TCA_KIND);
    if (name == "u32") separate_u32_tables(list);
    if (find_filter_kind(name)->newest_first) std::ranges::reverse(list.filters);
    sorted.emplace(list.root_table, list);
  }
  std::vector<TcObject> all;
  for (const auto& [table, list] : sorted) {
    // fw with no filters of its own takes a packet's mark for its class.
    const bool bare = list.filters.empty() && text_of(list.heading.attributes, TCA_KIND) == "fw";
    if (bare || list.root_table != 0) all.push_back(list.heading);
  }
  for (const auto part : {&FilterList::tables, &FilterList::filters}) {
    for (const auto& [table, list] : sorted) std::ranges::copy(list.*part, std::back_inserter(all));
  }
  return all;
}

// The kernel insists on a rate table, though it has long stopped reading it, and reports none.
void add_rate_tables(Attributes& police) {
  Attributes tables;
  edit_value<tc_police>(police, TCA_POLICE_TBF, [&](tc_police& settings) {
    const auto add = [&](tc_ratespec& rate, std::uint16_t type) {
      if (rate.rate == 0) return;
      rate.cell_log = 3;
      tables.push_back({type, std::vector<std::uint8_t>(TC_RTAB_SIZE)});
    };
    add(settings.rate, TCA_POLICE_RATE);
    add(settings.peakrate, TCA_POLICE_PEAKRATE);
  });
  police.insert(police.end(), tables.begin(), tables.end());
}

void set_mirror_target(Attributes& options, const Renumbering& renumbering) {
  edit_value<tc_mirred>(options, TCA_MIRRED_PARMS, [&](tc_mirred& mirred) {
    const auto found = renumbering.find(static_cast<int>(mirred.ifindex));
    if (found != renumbering.end()) mirred.ifindex = static_cast<std::uint32_t>(found->second);
  });
}

Message<tcamsg> mirred_message(Attributes action) {
  action.push_back(text_attribute(TCA_ACT_KIND, "mirred"));
  return {{}, {nested_attribute(TCA_ROOT_TAB, {nested_attribute(1, action)})}};
}

}  // namespace

std::vector<TcObject> list_filters(Netlink& netlink, const Link& link,
                                   const std::vector<std::uint32_t>& parents,
                                   Strings& not_carried) {
  std::vector<FilterList> lists;
  std::set<std::string> obstacles;
  for (const std::uint32_t parent : parents) {
    for (const auto& [header, attributes] :
         netlink.dump<tcmsg>(RTM_GETTFILTER, {{.tcm_ifindex = link.index, .tcm_parent = parent}})) {
      TcObject filter{RTM_NEWTFILTER, header.tcm_handle, parent, header.tcm_info,
                      only(attributes, {TCA_KIND, TCA_CHAIN, TCA_OPTIONS})};
      if (const std::string obstacle = clean_filter(filter); !obstacle.empty()) {
        obstacles.insert(obstacle);
      } else if (only(attributes, {TCA_OPTIONS}).empty()) {
        lists.push_back({filter});
      } else if (!lists.empty()) {
        lists.back().filters.push_back(filter);
      }
    }
  }
  for (const auto& each : obstacles) {
    not_carried.push_back(fmt::format("the {} on {}", each, link.name));
  }
  return in_order_of_adding(lists);
}

void complete_filter(std::string_view kind, Attributes& options, const Renumbering& renumbering) {
  const FilterKind* known = find_filter_kind(kind);
  if (known == nullptr) return;
  edit_actions(*known, options, [&](const std::string& action, Attributes& inner) {
    if (action == "police") add_rate_tables(inner);
    if (action == "mirred") set_mirror_target(inner, renumbering);
  });
}

std::vector<Mirror> list_mirrors(Netlink& netlink) {
  std::vector<Mirror> mirrors;
  for (const auto& message : netlink.dump<tcamsg>(RTM_GETACTION, mirred_message({}))) {
    for (const Attribute& action : nested_in(message.attributes, TCA_ROOT_TAB)) {
      Attributes options = nested_in(decode(action.data), TCA_ACT_OPTIONS);
      clean_action("mirred", options);
      const auto mirred = value_of<tc_mirred>(options, TCA_MIRRED_PARMS);
      if (mirred) mirrors.push_back({static_cast<int>(mirred->ifindex), options});
    }
  }
  return mirrors;
}

void point_mirror(Netlink& netlink, const Mirror& mirror, int target) {
  Attributes options = mirror.options;
  set_mirror_target(options, {{mirror.target, target}});
  netlink.change(RTM_NEWACTION, NLM_F_REPLACE,
                 mirred_message({nested_attribute(TCA_ACT_OPTIONS, options)}));
}

}  // namespace usbeth::netlink
