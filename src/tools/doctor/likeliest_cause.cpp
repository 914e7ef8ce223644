#include <algorithm>
#include <set>

#include "doctor/finding.hpp"

namespace usbeth::doctor {
namespace {

using Topics = std::vector<std::string_view>;

template <typename Wanted>
const Finding* first_of(const std::vector<Finding>& findings, const Topics& topics, Wanted wanted) {
  for (const std::string_view topic : topics) {
    const auto found = std::ranges::find_if(
        findings, [&](const Finding& each) { return each.topic == topic && wanted(each); });
    if (found != findings.end()) return &*found;
  }
  return nullptr;
}

bool is_notable(const Finding& finding) {
  return finding.level != Level::ok || finding.topic == "limit";
}

// Of the adapters that carried no traffic.
std::set<std::string> idle_subjects(const std::vector<Finding>& findings) {
  std::set<std::string> idle;
  for (const Finding& each : findings) {
    if (each.topic == "chip") idle.insert(each.subject);
    if (each.topic == "limit") idle.erase(each.subject);
  }
  return idle;
}

}  // namespace

bool hides_causes(const Finding& finding) {
  return finding.topic == "adapters" || finding.topic == "interrupt";
}

const Finding* likeliest_cause(const std::vector<Finding>& findings) {
  // What stops traffic comes before what caps it, and a cause before its symptom: a weak supply
  // makes adapters reset, a bad cable makes a link slow, and heat fills a core.
  static const Topics problem_order{"chip",           "power",    "recoveries", "carrier",
                                    "link",           "errors",   "usb-speed",  "temperature",
                                    "interrupt-load", "rps",      "link-power", "affinity",
                                    "firewall",       "interrupt"};
  static const Topics note_order{"link",     "chip",     "usb-speed", "recoveries",   "carrier",
                                 "power",    "pause",    "limit",     "usbfs-memory", "rps",
                                 "affinity", "sharing",  "clock",     "qdisc",        "autosuspend",
                                 "hubs",     "firmware", "xps",       "irqbalance"};
  // The notes that would explain each kind of limit.
  static const std::map<std::string_view, Topics> explanations{{"wire", {"link"}},
                                                               {"usb2", {"usb-speed"}},
                                                               {"core", {"chip"}},
                                                               {"interrupt-core", {"chip"}}};

  if (const Finding* no_adapter = first_of(findings, {"adapters"}, is_notable)) return no_adapter;
  // A limit that was seen outweighs a guess, even if it is only the wire.
  const Finding* limit = first_of(
      findings, {"limit"}, [](const Finding& each) { return explanations.contains(each.limit); });
  // Beside an adapter at its limit, a spare one is not what the user asks about.
  const auto spare = limit != nullptr ? idle_subjects(findings) : std::set<std::string>{};
  const auto matters = [&](const Finding& each) {
    return each.level == Level::problem && !spare.contains(each.subject);
  };
  if (const Finding* problem = first_of(findings, problem_order, matters)) return problem;
  if (limit == nullptr) return first_of(findings, note_order, is_notable);
  const Finding* cause = first_of(
      findings, explanations.at(limit->limit),
      [&](const Finding& each) { return is_notable(each) && each.subject == limit->subject; });
  return cause != nullptr ? cause : limit;
}

}  // namespace usbeth::doctor
