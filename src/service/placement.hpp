// Where and how urgently the packet work runs.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>
#include <vector>

#include "host/cpus.hpp"

namespace usbeth::service {

struct Placement {
  std::vector<unsigned> cpus;  // by default, cores_for_packets
  std::optional<unsigned> rt_priority;
};

// Of the allowed cores, those that do not take the controller's interrupt, and of those the big
// ones. Several, so that the scheduler can keep clear of other work; all, if none is left.
std::vector<unsigned> cores_for_packets(const std::vector<unsigned>& allowed,
                                        const std::vector<host::Core>& cores,
                                        const std::vector<unsigned>& interrupt_cpus);

// For the threads that join the packet work under load. Empty where there are to be none.
struct HelperCores {
  std::vector<unsigned> receive;
  std::vector<unsigned> napi;
};

// For the calling thread. `port` is the adapter's, or empty. Throws UsageError for a
// core that cannot be had; a priority that cannot is a warning.
HelperCores place_thread(const Placement& placement, std::string_view port);

// Gives a thread those cores, and the calling one's priority. Returns whether it has the cores.
bool place_like_this_thread(pid_t thread, const std::vector<unsigned>& cores);

}  // namespace usbeth::service
