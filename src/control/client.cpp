#include "control/client.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/if_link.h>
#include <sys/time.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <set>

#include "control/address.hpp"
#include "host/process.hpp"
#include "netlink/link.hpp"

namespace usbeth::control {
namespace {

constexpr int answer_seconds = 10;  // a driver does not answer while it brings a chip up

// The control sockets' names by TAP, whoever holds them.
std::map<std::string, std::set<std::string>> list_sockets() {
  const std::string marker = fmt::format(" @{}", name_prefix);
  std::map<std::string, std::set<std::string>> names;
  std::ifstream sockets("/proc/thread-self/net/unix");
  for (std::string line; std::getline(sockets, line);) {
    const std::size_t at = line.find(marker);
    if (at == std::string::npos) continue;
    const std::string name = line.substr(at + marker.size());
    names[name.substr(0, name.find('/'))].insert(name);
  }
  return names;
}

bool may_attach(const Fd& socket, const std::string& tap) {
  netlink::Netlink netlink;
  const auto link = netlink::find_link(netlink, tap);
  if (!link || link->kind != "tun") return false;
  const ucred peer = peer_of(socket.get());
  if (const auto owner = netlink::value_of<uid_t>(link->kind_settings, IFLA_TUN_OWNER)) {
    return owner == peer.uid;
  }
  std::vector<gid_t> groups(1024, peer.gid);
  auto size = static_cast<socklen_t>((groups.size() - 1) * sizeof(gid_t));
  ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERGROUPS, &groups[1], &size);
  const auto group = netlink::value_of<gid_t>(link->kind_settings, IFLA_TUN_GROUP);
  return group && std::ranges::count(groups, *group) != 0;
}

struct Connection {
  Fd socket;                // closed if no driver was found
  bool busy = false;        // a socket had no room, so its owner is not known
  bool distrusted = false;  // somebody else answered
};

// Never waits, as an impostor could keep it waiting. Root's driver goes before any other.
Connection connect_to_driver(const std::string& tap, const std::set<std::string>& names) {
  Connection found;
  for (const auto& name : names) {
    Fd socket = open_socket(SOCK_NONBLOCK);
    const Address address(name);
    if (::connect(socket.get(), address.get(), address.size()) != 0) {
      found.busy |= errno == EAGAIN;
      continue;
    }
    const uid_t user = peer_of(socket.get()).uid;
    if (user == 0) return {std::move(socket)};
    if (user == ::geteuid() || may_attach(socket, tap)) {
      found.socket = std::move(socket);
    } else {
      found.distrusted = true;
    }
  }
  return found;
}

Fd require_driver(const std::string& tap) {
  Connection found;
  host::wait_until(answer_seconds, [&] {
    found = connect_to_driver(tap, list_sockets()[tap]);
    return found.socket || !found.busy;
  });
  if (found.socket) return std::move(found.socket);
  if (found.busy) throw Error(fmt::format("the driver of {} did not answer; is it stopped?", tap));
  if (found.distrusted) {
    throw Error(
        fmt::format("the socket of {0} is held by a user who is neither root, you nor the "
                    "owner of {0}; if that is its driver, ask as that user",
                    tap));
  }
  const auto others = list_running();
  throw Error(fmt::format(
      "no usbeth drives {} in this network namespace; {}", tap,
      others.empty() ? "start one first" : fmt::format("try {}", fmt::join(others, " or "))));
}

}  // namespace

std::string ask(std::string_view tap, std::string_view request) {
  const Fd socket = require_driver(std::string(tap));
  ::fcntl(socket.get(), F_SETFL, 0);
  constexpr timeval limit{.tv_sec = answer_seconds};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);

  std::string reply(1 << 17, '\0');
  ssize_t length = -1;
  if (::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL) >= 0) {
    length = ::recv(socket.get(), reply.data(), reply.size(), 0);
  }
  if (length <= 0) {
    throw Error(fmt::format("the driver of {} did not answer; is it stopped or exiting?", tap));
  }
  std::string text = reply.substr(1, static_cast<std::size_t>(length) - 1);
  if (reply[0] != '+') throw Error(text);
  return text;
}

std::vector<std::string> list_running() {
  std::vector<std::string> taps;
  for (const auto& [tap, names] : list_sockets()) {
    if (connect_to_driver(tap, names).socket) taps.push_back(tap);
  }
  return taps;
}

std::vector<std::string> driven_taps() {
  auto names = list_running();
  std::erase_if(names, [](const std::string& name) { return name.starts_with(capture_prefix); });
  return names;
}

}  // namespace usbeth::control
