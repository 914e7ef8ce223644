#include "service/napi_thread.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "host/system_files.hpp"
#include "host/threads.hpp"
#include "usbeth/log.hpp"

namespace usbeth::service {

bool can_use_napi_thread(const Placement& placement) {
  // In a container, /sys is mostly read-only, and the kernel's threads are out of sight.
  return host::cores_of(0).size() > 1 && placement.cpus.size() != 1 &&
         ::access("/sys/class/net/lo/threaded", W_OK) == 0 &&
         host::name_of_process(2) == "kthreadd";
}

NapiThread::NapiThread(netlink::Tap& tap, const std::vector<unsigned>& cores,
                       const Placement& placement)
    : tap_(tap) {
  const auto link = tap.link();
  if (!tap.has_napi() || !link) return;
  id_ = start(*link);
  if (id_ && (place_like_this_thread(*id_, cores) || placement.cpus.empty())) return;
  log::debug("the TAP's NAPI thread cannot be used");
  switch_to(false);
  switchable_ = false;
  id_.reset();
}

std::optional<pid_t> NapiThread::start(const netlink::Link& link) {
  const std::string folder = "/sys/class/net/" + link.name;
  // /sys may be that of another network namespace, where that name is another interface's.
  if (host::SystemFiles().read(folder + "/address") != format_mac(link.mac)) return std::nullopt;
  threaded_.reset(::open((folder + "/threaded").c_str(), O_WRONLY | O_CLOEXEC));

  const auto find = [&] { return host::find_kernel_threads(host::napi_thread(link.name)); };
  const std::vector<pid_t> of_others = find();
  const auto own = [&]() -> std::optional<pid_t> {
    std::vector<pid_t> found;
    std::ranges::set_difference(find(), of_others, std::back_inserter(found));
    return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
  };
  if (!switch_to(true) || !switch_to(false)) return std::nullopt;
  // Newer kernels end the thread when it is switched off, and its successor could not be placed
  // once the privilege is gone. There it stays on.
  const std::optional<pid_t> survivor = own();
  switchable_ = survivor.has_value();
  return switchable_ || !switch_to(true) ? survivor : own();
}

void NapiThread::set_wanted(bool wanted) {
  if (switchable_ && wanted != on_) switch_to(wanted);
}

bool NapiThread::switch_to(bool on) {
  // deleted() also sleeps until RTNL is free. The write to /sys would spin for it.
  if (tap_.deleted()) return false;
  if (::pwrite(threaded_.get(), on ? "1" : "0", 1, 0) != 1) return false;
  on_ = on;
  return true;
}

}  // namespace usbeth::service
