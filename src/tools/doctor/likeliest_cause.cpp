#include <algorithm>

#include "doctor/finding.hpp"

namespace usbeth::doctor {
namespace {

using Topics = std::vector<std::string_view>;

const Finding* first_of(const std::vector<Finding>& findings, const Topics& topics, bool problems) {
  for (const std::string_view topic : topics) {
    const auto found = std::ranges::find_if(findings, [&](const Finding& each) {
      if (each.topic != topic) return false;
      // A limit that was seen outweighs a guess, even if it is only the wire.
      return problems ? each.level == Level::problem : each.level != Level::ok || topic == "limit";
    });
    if (found != findings.end()) return &*found;
  }
  return nullptr;
}

}  // namespace

bool hides_causes(const Finding& finding) {
  return finding.topic == "adapters" || finding.topic == "interrupt";
}

// What stops traffic comes before what caps it, and a cause before its symptom: a weak supply
// makes adapters reset, a bad cable makes a link slow, and heat fills a core.
const Finding* likeliest_cause(const std::vector<Finding>& findings) {
  static const Topics problems{"chip",           "power",        "recoveries", "carrier",
                               "link",           "errors",       "usb-speed",  "temperature",
                               "interrupt-load", "rps",          "link-power", "affinity",
                               "firewall",       "usbfs-memory", "interrupt"};
  static const Topics notes{"link",     "chip",  "usb-speed", "limit",       "recoveries",
                            "carrier",  "power", "pause",     "rps",         "affinity",
                            "sharing",  "clock", "qdisc",     "autosuspend", "hubs",
                            "firmware", "xps",   "irqbalance"};
  if (const Finding* no_adapter = first_of(findings, {"adapters"}, false)) return no_adapter;
  const Finding* problem = first_of(findings, problems, true);
  return problem != nullptr ? problem : first_of(findings, notes, false);
}

}  // namespace usbeth::doctor
