#include "host/open_sockets.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "host/fields.hpp"
#include "host/system_files.hpp"
#include "host/thread_times.hpp"

namespace usbeth::host {

std::vector<OpenSocket> sockets_of(pid_t process) {
  const SystemFiles files;
  const std::string folder = fmt::format("/proc/{}/fd/", process);
  std::vector<OpenSocket> sockets;
  for (const auto& fd : files.list(folder)) {
    const std::string name = files.link_name(folder + fd);
    const auto parts = split(name, "[]");
    if (parts.size() != 2 || parts[0] != "socket:") continue;
    sockets.push_back({process, number_in<int>(fd).value_or(0), number_in(parts[1]).value_or(0)});
  }
  std::ranges::sort(sockets, {}, &OpenSocket::fd);
  return sockets;
}

std::map<std::uint64_t, OpenSocket> list_open_sockets() {
  std::map<std::uint64_t, OpenSocket> all;
  for (const pid_t process : list_processes()) {
    if (process == ::getpid()) continue;
    for (const OpenSocket& socket : sockets_of(process)) all.emplace(socket.inode, socket);
  }
  return all;
}

std::string protocol_of(const OpenSocket& socket) {
  std::array<char, 64> name{};
  ::getxattr(fmt::format("/proc/{}/fd/{}", socket.process, socket.fd).c_str(),
             "system.sockprotoname", name.data(), name.size() - 1);
  return name.data();
}

Fd copy_descriptor(pid_t process, int fd) {
  const Fd handle(static_cast<int>(::syscall(SYS_pidfd_open, process, 0)));
  if (!handle) return {};
  return Fd(static_cast<int>(::syscall(SYS_pidfd_getfd, handle.get(), fd, 0)));
}

Fd copy_of(const OpenSocket& socket) {
  Fd copy = copy_descriptor(socket.process, socket.fd);
  struct stat status{};
  if (!copy || (::fstat(copy.get(), &status) == 0 && status.st_ino == socket.inode)) return copy;
  errno = EBADF;  // the number stands for another file by now
  return {};
}

}  // namespace usbeth::host
