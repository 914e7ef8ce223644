#include "host/net_counters.hpp"

#include <fmt/core.h>

#include "host/fields.hpp"

namespace usbeth::host {
namespace {

// IPv4's file has pairs of lines, names and then values; IPv6's has a name and a value on each.
// Both come out as "UdpInErrors" and "Udp6InErrors".
std::map<std::string, std::uint64_t> read_snmp(const SystemFiles& files) {
  std::map<std::string, std::uint64_t> counters;
  const std::string ipv4 = files.read("/proc/net/snmp").value_or("");
  std::vector<std::string_view> names;
  for (const auto line : lines_of(ipv4)) {
    auto words = split(line, " :");
    if (!names.empty() && !words.empty() && names[0] == words[0]) {
      for (std::size_t i = 1; i < names.size() && i < words.size(); ++i) {
        counters[fmt::format("{}{}", names[0], names[i])] = number_in(words[i]).value_or(0);
      }
    }
    names = std::move(words);
  }
  const std::string ipv6 = files.read("/proc/net/snmp6").value_or("");
  for (const auto line : lines_of(ipv6)) {
    const auto words = words_of(line);
    if (words.size() == 2) counters[std::string(words[0])] = number_in(words[1]).value_or(0);
  }
  return counters;
}

}  // namespace

std::map<std::string, std::uint64_t> read_interface_counters(std::string_view interface,
                                                             const SystemFiles& files) {
  const std::string folder = fmt::format("/sys/class/net/{}/statistics/", interface);
  std::map<std::string, std::uint64_t> counters;
  for (const auto& name : files.list(folder)) {
    if (const auto count = files.read_number(folder + name)) counters[name] = *count;
  }
  return counters;
}

StackCounters read_stack_counters(const SystemFiles& files) {
  auto snmp = read_snmp(files);
  StackCounters counters{
      .udp_receive_overflows = snmp["UdpRcvbufErrors"] + snmp["Udp6RcvbufErrors"],
  };
  const std::string softnet = files.read("/proc/net/softnet_stat").value_or("");
  for (const auto line : lines_of(softnet)) {
    const auto words = words_of(line);
    if (words.size() < 3) continue;
    counters.backlog_drops += number_in(words[1], 16).value_or(0);
  }
  return counters;
}

}  // namespace usbeth::host
