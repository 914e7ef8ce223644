#include "netlink/dhcp_clients.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "host/fields.hpp"
#include "host/system_files.hpp"
#include "host/thread_times.hpp"
#include "host/threads.hpp"

namespace usbeth::netlink {
namespace {

using Kind = DhcpClient::Kind;

constexpr std::array client_names{"dhclient", "udhcpc",   "busybox",
                                  "dhcpcd",   "connmand", "wickedd-dhcp4"};

// Each namespace has files of its own in /proc/PID/net, and anyone may look at those.
ino_t namespace_of(std::string_view process) {
  struct stat status{};
  ::stat(fmt::format("/proc/{}/net/dev", process).c_str(), &status);
  return status.st_ino;
}

// Also as in "-ieth0" and "--interface=eth0".
bool names(const Strings& command, const std::string& interface) {
  return std::any_of(command.begin() + 1, command.end(), [&](const std::string& word) {
    return word == interface || (word.starts_with('-') && (word.ends_with('i' + interface) ||
                                                           word.ends_with('=' + interface)));
  });
}

// From version 9 on, dhcpcd has helpers, which it titles such as "[BPF ARP] eth0". The privileged
// one listens to udev for it, and so counts as a part of it.
bool is_helper_title(const std::string& word) {
  constexpr std::array own{"[manager]", "[master]", "[privileged", "[ip4]", "[ip6]"};
  return word.starts_with('[') && std::ranges::count(own, word) == 0;
}

}  // namespace

std::optional<Kind> client_for(const std::string& interface, Strings command,
                               const Strings& interfaces) {
  if (!command.empty() && command[0].ends_with("busybox")) command.erase(command.begin());
  if (command.empty()) return std::nullopt;
  const std::string program = command[0].substr(command[0].rfind('/') + 1);
  const bool named = names(command, interface);
  const bool for_any =
      std::ranges::none_of(interfaces, [&](const auto& each) { return names(command, each); });
  if (program == "dhclient" && (named || for_any)) return Kind::dhclient;
  if (program == "udhcpc" && (named || (for_any && interface == "eth0"))) return Kind::udhcpc;
  if (program == "connmand" || program == "wickedd-dhcp4") return Kind::unsupported;
  if ((program != "dhcpcd" && program != "dhcpcd:") ||
      std::ranges::any_of(command, is_helper_title))
    return std::nullopt;
  if (named) return Kind::dhcpcd;
  return for_any ? std::optional(Kind::dhcpcd_manager) : std::nullopt;
}

std::vector<DhcpClient> find_dhcp_clients(const std::vector<Link>& links) {
  Netlink netlink;
  Strings interfaces;
  for (const auto& some : {links, list_links(netlink)}) {
    for (const Link& link : some) interfaces.push_back(link.name);
  }
  std::vector<DhcpClient> clients;
  for (const pid_t process : host::list_processes()) {
    if (std::ranges::count(client_names, host::name_of_process(process)) == 0) continue;
    if (namespace_of(std::to_string(process)) != namespace_of("thread-self")) continue;
    const std::string line =
        host::SystemFiles().read(fmt::format("/proc/{}/cmdline", process)).value_or("");
    const auto words = host::split(line, std::string_view("\0 ", 2));
    for (const Link& link : links) {
      if (const auto kind = client_for(link.name, {words.begin(), words.end()}, interfaces))
        clients.push_back({*kind, link.name, process});
    }
  }
  return clients;
}

}  // namespace usbeth::netlink
