// Through the system calls, which act on one thread: libcap would be a dependency for two of them.
#include "host/privileges.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>

#include "usbeth/error.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::host {
namespace {

// The capabilities that matter here are all among the first 32.
using CapabilitySets = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

void call_on_capabilities(long call, CapabilitySets& sets) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  if (::syscall(call, &header, sets.data()) != 0) throw_errno("cannot give up privileges");
}

void set_capabilities(std::uint32_t effective, std::uint32_t permitted) {
  // An empty inheritable set empties the ambient one too.
  CapabilitySets sets{{{.effective = effective, .permitted = permitted}}};
  call_on_capabilities(SYS_capset, sets);
}

bool is_denied(const char* path) {
  return !Fd(::open(path, O_RDWR | O_CLOEXEC)) && errno == EACCES;
}

std::uint32_t held_capabilities() {
  CapabilitySets sets{};
  call_on_capabilities(SYS_capget, sets);
  return sets[0].permitted;
}

}  // namespace

void keep_capabilities(std::initializer_list<unsigned> wanted) {
  const std::uint32_t held = held_capabilities();
  std::uint32_t kept = 0;
  for (const unsigned each : wanted) kept |= held & (1U << each);
  // Shrinking the bounding set takes CAP_SETPCAP. Without it, no_new_privs alone does the job.
  set_capabilities(held, held);
  for (unsigned long each = 0; ::prctl(PR_CAPBSET_READ, each, 0UL, 0UL, 0UL) >= 0; ++each) {
    if (each >= 32 || (kept & (1U << each)) == 0) ::prctl(PR_CAPBSET_DROP, each, 0UL, 0UL, 0UL);
  }
  set_capabilities(kept, kept);
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) != 0) throw_errno("cannot set no_new_privs");
}

void drop_privileges(const std::string& usb_node) {
  const std::uint32_t held = held_capabilities();
  set_capabilities(held & (1U << CAP_NET_ADMIN), held);
  if (is_denied(usb_node.c_str()) || is_denied("/dev/net/tun")) {
    return keep_capabilities({CAP_NET_ADMIN, CAP_DAC_OVERRIDE});
  }
  keep_capabilities({CAP_NET_ADMIN});
}

}  // namespace usbeth::host
