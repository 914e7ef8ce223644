// Preloaded into one process. It appends each call that changes the machine to the file STEP_LOG,
// and before the one numbered KILL_AT_STEP it sends the process the signal STEP_SIGNAL.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/if_tun.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <linux/usbdevice_fs.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <map>
#include <string>

#define REAL(name) reinterpret_cast<decltype(&::name)>(::dlsym(RTLD_NEXT, #name))

namespace {

const pid_t process = (::unsetenv("LD_PRELOAD"), ::getpid());

void step(const std::string& what) {
  static long steps = 0;
  if (::gettid() != process) return;
  if (const char* at = std::getenv("KILL_AT_STEP"); std::strtol(at, nullptr, 10) == ++steps) {
    std::raise(static_cast<int>(std::strtol(std::getenv("STEP_SIGNAL"), nullptr, 10)));
  }
  FILE* log = std::fopen(std::getenv("STEP_LOG"), "ae");
  std::fprintf(log, "%s\n", what.c_str());
  std::fclose(log);
}

void step_if_listed(const std::map<unsigned long, const char*>& names, unsigned long number) {
  if (names.contains(number)) step(names.at(number));
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define NAMED(constant) {constant, #constant}

void on_ioctl(unsigned long request, void* argument) {
  static const std::map<unsigned long, const char*> changes{NAMED(USBDEVFS_IOCTL),
                                                            NAMED(USBDEVFS_SETCONFIGURATION),
                                                            NAMED(USBDEVFS_CLAIMINTERFACE),
                                                            NAMED(USBDEVFS_SETINTERFACE),
                                                            NAMED(USBDEVFS_RELEASEINTERFACE),
                                                            NAMED(TUNSETIFF),
                                                            NAMED(TUNSETOFFLOAD),
                                                            NAMED(TUNSETCARRIER),
                                                            NAMED(SIOCSIFHWADDR)};
  step_if_listed(changes, request);
  if (request != SIOCETHTOOL) return;
  std::uint32_t command = 0;
  std::memcpy(&command, static_cast<ifreq*>(argument)->ifr_data, sizeof command);
  step_if_listed({NAMED(ETHTOOL_SSET), NAMED(ETHTOOL_SFEATURES)}, command);
}

}  // namespace

// NOLINTBEGIN(bugprone-exception-escape)
extern "C" {

ssize_t send(int fd, const void* data, size_t size, int flags) {
  int domain = 0;
  socklen_t length = sizeof domain;
  ::getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &length);
  if (domain == AF_NETLINK) {
    step_if_listed({NAMED(RTM_NEWLINK), NAMED(RTM_DELLINK), NAMED(RTM_SETLINK), NAMED(RTM_NEWADDR),
                    NAMED(RTM_DELADDR), NAMED(RTM_NEWROUTE), NAMED(RTM_DELROUTE),
                    NAMED(RTM_NEWNEIGH), NAMED(RTM_NEWQDISC), NAMED(RTM_DELQDISC)},
                   static_cast<const nlmsghdr*>(data)->nlmsg_type);
  }
  return REAL(send)(fd, data, size, flags);
}

ssize_t write(int fd, const void* data, size_t size) {
  std::error_code ignored;
  const std::string path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd), ignored);
  if (path.starts_with("/proc/") || path.starts_with("/sys/") || path.ends_with(".new")) {
    step("write " + path);
  }
  return REAL(write)(fd, data, size);
}

int ioctl(int fd, unsigned long request, ...) noexcept {
  static const auto real = REAL(ioctl);
  va_list arguments;
  va_start(arguments, request);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  on_ioctl(request, argument);
  return real(fd, request, argument);
}

long syscall(long number, ...) noexcept {
  std::array<void*, 6> words{};
  va_list arguments;
  va_start(arguments, number);
  for (void*& word : words) word = va_arg(arguments, void*);
  va_end(arguments);
  if (number == SYS_ioctl) on_ioctl(reinterpret_cast<unsigned long>(words[1]), words[2]);
  return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int rename(const char* from, const char* to) noexcept {
  step(std::string("rename ") + to);
  return REAL(rename)(from, to);
}

int unlink(const char* path) noexcept {
  if (::access(path, F_OK) == 0) step(std::string("unlink ") + path);
  return REAL(unlink)(path);
}

int sched_setaffinity(pid_t thread, size_t size, const cpu_set_t* cpus) noexcept {
  if (thread != 0) step("sched_setaffinity");
  return REAL(sched_setaffinity)(thread, size, cpus);
}

pid_t fork() noexcept {
  step("fork");
  return REAL(fork)();
}

int kill(pid_t target, int signal) noexcept {
  step("kill");
  return REAL(kill)(target, signal);
}
}
// NOLINTEND(bugprone-exception-escape)
