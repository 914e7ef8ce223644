#include "netlink/identity.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/rtnetlink.h>

#include <cerrno>

#include "host/fields.hpp"
#include "host/process.hpp"
#include "host/system_files.hpp"
#include "netlink/link.hpp"
#include "netlink/namespaces.hpp"

namespace usbeth::netlink {
namespace {

// Seconds. Another usbeth's interface may have the name for a moment, and after a kill io_uring
// keeps the TAP for one.
constexpr double release_wait = 6;
constexpr double udev_wait = 5;

std::string temporary_name(int index) { return fmt::format("usbeth{}", index); }

// Returns false if another interface has the name.
template <typename Step>
bool unless_name_is_taken(Step step) {
  try {
    step();
    return true;
  } catch (const NetlinkError& error) {
    if (error.code() != EEXIST) throw;
    return false;
  }
}

// Its database may still hold an earlier interface with this index.
bool udev_has_finished(int index, double since) {
  const host::SystemFiles files;
  const std::string data = files.read(fmt::format("/run/udev/data/n{}", index)).value_or("");
  bool fresh = false;
  for (const auto line : host::lines_of(data)) {
    if (line.starts_with("E:ID_RENAMING=") || line.starts_with("E:ID_PROCESSING=")) return false;
    if (!line.starts_with("I:")) continue;
    fresh = static_cast<double>(host::number_in(line.substr(2)).value_or(0)) / 1e6 >= since;
  }
  return fresh && !files.exists("/run/udev/queue");
}

}  // namespace

bool can_change_index() {
  const std::string release = host::SystemFiles().read("/proc/sys/kernel/osrelease").value_or("");
  const auto parts = host::split(release, ".-");
  return parts.size() > 1 &&
         std::pair(host::number_in<int>(parts[0]).value_or(0),
                   host::number_in<int>(parts[1]).value_or(0)) >= std::pair(5, 13) &&
         scratch_namespace() != nullptr;
}

// An index can be chosen only on the way into a namespace. Should this process die in between, the
// kernel brings the interface home.
void change_index(Netlink& netlink, int index, int wanted) {
  const auto link = find_link(netlink, index);
  if (!link) throw Error("it is gone");
  if (!host::wait_until(release_wait, [&] { return !find_link(netlink, wanted); })) {
    throw Error("another interface has it");
  }
  const ScratchNamespace& scratch = *scratch_namespace();
  const Fd home = open_network_namespace();
  Netlink away{Fd(::fcntl(scratch.socket.get(), F_DUPFD_CLOEXEC, 0))};
  netlink.change<ifinfomsg>(
      RTM_SETLINK, 0, {{.ifi_index = index}, {attribute(IFLA_NET_NS_FD, scratch.handle.get())}});
  Message<ifinfomsg> back{
      {.ifi_index = find_link(away, link->name).value_or(*link).index},
      {attribute(IFLA_NET_NS_FD, home.get()), attribute(IFLA_NEW_IFINDEX, wanted)}};
  if (unless_name_is_taken([&] { away.change(RTM_SETLINK, 0, back); })) return;
  back.attributes.push_back(text_attribute(IFLA_IFNAME, temporary_name(wanted)));
  away.change(RTM_SETLINK, 0, back);
}

void change_name(Netlink& netlink, int index, const std::string& wanted) {
  const auto rename = [&](const std::string& name) {
    return unless_name_is_taken([&] { change_link(netlink, index, {.name = name}); });
  };
  if (rename(wanted)) return;
  // Two adapters that come back together may each have the other's name.
  const std::string found = find_link(netlink, index).value_or(Link{}).name;
  rename(temporary_name(index));
  if (host::wait_until(release_wait, [&] { return rename(wanted); })) return;
  rename(found);
  throw Error("another interface has that name");
}

void await_gone(int index) {
  Netlink netlink;
  host::wait_until(release_wait, [&] { return !find_link(netlink, index); });
}

void await_udev(int index, double since) {
  if (!host::SystemFiles().exists("/run/udev/control")) return;
  host::wait_until(udev_wait, [&] { return udev_has_finished(index, since); });
}

}  // namespace usbeth::netlink
