#include "lab/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/posix.hpp"
#include "host/process.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"
#include "usbeth/signals_blocked.hpp"

namespace usbeth::lab {
namespace {

void complain(std::string_view message) {
  write_all(STDERR_FILENO, fmt::format("usbeth-lab: {}\n", message));
}

void close_all_but(const std::vector<int>& keep) {
  std::vector<int> open;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    open.push_back(std::stoi(entry.path().filename()));
  }
  for (const int fd : open) {
    if (std::ranges::find(keep, fd) != keep.end()) {
      ::fcntl(fd, F_SETFD, 0);
    } else if (fd > STDERR_FILENO) {
      ::close(fd);
    }
  }
}

}  // namespace

int run_reporting(const Program& program) {
  try {
    return program();
  } catch (const UsageError& error) {
    complain(printable(error.what()));
    return 2;
  } catch (const std::exception& error) {
    complain(printable(error.what()));
    return 1;
  }
}

pid_t spawn(const Program& program, const std::vector<int>& keep) {
  // Until the child has dropped the parent's handlers, they would report to the parent's loop.
  const SignalsBlocked blocked;
  const pid_t child = ::fork();
  if (child == 0) {
    for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
    const sigset_t none{};
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    ::_exit(run_reporting([&] {
      close_all_but(keep);
      return program();
    }));
  }
  if (child < 0) throw_errno("cannot start a process");
  return child;
}

int execute(const std::vector<std::string>& arguments) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (const auto& argument : arguments) pointers.push_back(const_cast<char*>(argument.c_str()));
  pointers.push_back(nullptr);
  ::execvp(pointers[0], pointers.data());
  const int code = errno;
  complain(fmt::format("cannot run {}: {}", printable(arguments[0]), std::strerror(code)));
  return code == ENOENT ? 127 : 126;
}

int wait_for_exit(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw_errno("cannot wait for a process");
  }
  return host::exit_status(status);
}

void redirect(int target, int fd) {
  const Fd null(fd < 0 ? ::open("/dev/null", O_RDWR | O_CLOEXEC) : -1);
  if (::dup2(fd < 0 ? null.get() : fd, target) < 0) throw_errno("cannot redirect a descriptor");
}

std::pair<Fd, Fd> socket_pair(int type) {
  std::array<int, 2> fds{};
  if (::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, fds.data()) < 0) {
    throw_errno("cannot make a socket");
  }
  return {Fd(fds[0]), Fd(fds[1])};
}

void set_nonblocking(int fd) { ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK); }

}  // namespace usbeth::lab
