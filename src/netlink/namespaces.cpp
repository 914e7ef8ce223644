#include "netlink/namespaces.hpp"

#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <set>
#include <thread>

#include "host/system_files.hpp"
#include "netlink/netlink.hpp"

namespace usbeth::netlink {

std::uint64_t this_network_namespace() {
  struct stat status{};
  ::stat("/proc/thread-self/ns/net", &status);
  return status.st_ino;
}

std::vector<std::string> list_network_namespaces() {
  const host::SystemFiles files;
  std::vector<std::string> paths;
  std::set<ino_t> seen;
  const auto add = [&](const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) == 0 && seen.insert(status.st_ino).second) {
      paths.push_back(path);
    }
  };
  for (const auto& name : files.list("/run/netns")) add("/run/netns/" + name);
  for (const auto& process : files.list("/proc")) add("/proc/" + process + "/ns/net");
  return paths;
}

Fd open_network_namespace() { return Fd(::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)); }

Fd make_network_namespace() {
  Fd made;
  // On a thread of its own, so that this one stays where it is.
  std::thread([&made] {
    if (::unshare(CLONE_NEWNET) == 0) made = open_network_namespace();
  }).join();
  return made;
}

const ScratchNamespace* scratch_namespace() {
  static const ScratchNamespace scratch = [] {
    ScratchNamespace made{make_network_namespace()};
    made.socket = open_socket_in(made.handle);
    return made;
  }();
  return scratch.handle && scratch.socket ? &scratch : nullptr;
}

Fd open_socket_in(const Fd& network_namespace) {
  const Fd home = open_network_namespace();
  struct stat here{};
  struct stat there{};
  if (::fstat(home.get(), &here) != 0 || ::fstat(network_namespace.get(), &there) != 0) return {};
  if (here.st_ino == there.st_ino) return Netlink::open_socket(NETLINK_ROUTE);
  // Entering the present namespace first proves that there is a way back.
  if (::setns(home.get(), CLONE_NEWNET) != 0) return {};
  if (::setns(network_namespace.get(), CLONE_NEWNET) != 0) return {};
  Fd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  if (::setns(home.get(), CLONE_NEWNET) != 0) throw_errno("cannot leave a network namespace");
  return socket;
}

}  // namespace usbeth::netlink
