#include "service/placement.hpp"

#include <fmt/format.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>

#include "host/controller.hpp"
#include "host/threads.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::service {

std::vector<unsigned> cores_for_packets(const std::vector<unsigned>& allowed,
                                        const std::vector<host::Core>& cores,
                                        const std::vector<unsigned>& interrupt_cpus) {
  std::vector<unsigned> chosen = allowed;
  const auto avoid = [&](auto unwanted) {
    if (!std::ranges::all_of(chosen, unwanted)) std::erase_if(chosen, unwanted);
  };
  avoid([&](unsigned cpu) { return std::ranges::count(interrupt_cpus, cpu) != 0; });
  avoid([&](unsigned cpu) {
    const auto core = std::ranges::find(cores, cpu, &host::Core::cpu);
    return core != cores.end() && core->kind == host::CoreKind::little;
  });
  return chosen;
}

HelperCores place_thread(const Placement& placement, std::string_view port) {
  const std::vector<unsigned> before = host::cores_of(0);
  if (placement.cpus.empty()) {
    const auto controller = port.empty() ? std::nullopt : host::controller_of_port(port);
    const auto busy = controller ? host::cores_busy_with(*controller) : std::vector<unsigned>{};
    const auto cores = cores_for_packets(before, host::list_cores(), busy);
    if (const auto error = host::set_cores(0, cores)) {
      log::warning("cannot keep off the interrupt's core: " + error.message());
    }
  } else {
    // The kernel leaves out the cores that it cannot give, unless that is all of them.
    const bool refused = static_cast<bool>(host::set_cores(0, placement.cpus));
    const std::vector<unsigned> given = host::cores_of(0);
    for (const unsigned cpu : placement.cpus) {
      if (!refused && std::ranges::count(given, cpu) != 0) continue;
      throw UsageError(fmt::format("--cpu {}: there is no such core; choose from {}", cpu,
                                   fmt::join(before, ", ")));
    }
  }
  // A kernel driver outranks every program. At an equal rank, each packet written to the TAP would
  // wake its reader, which would then break into the batch. Without the privilege, so be it.
  constexpr int above_programs = -15;
  if (::getpriority(PRIO_PROCESS, 0) == 0) ::setpriority(PRIO_PROCESS, 0, above_programs);
  const sched_param priority{.sched_priority = static_cast<int>(placement.rt_priority.value_or(0))};
  if (placement.rt_priority && pthread_setschedparam(pthread_self(), SCHED_FIFO, &priority) != 0) {
    log::warning("cannot get real-time priority, so running without; it needs CAP_SYS_NICE");
  }

  const std::vector<unsigned> own = host::cores_of(0);
  if (!placement.cpus.empty()) return own.size() > 1 ? HelperCores{own, own} : HelperCores{};
  // The interrupt leaves most of its core idle. NAPI may use that, as it is the last to join.
  if (own.size() > 1) return {own, cores_for_packets(before, host::list_cores(), {})};
  std::vector<unsigned> others = before;
  std::erase(others, own.front());
  return {others, others};
}

bool place_like_this_thread(pid_t thread, const std::vector<unsigned>& cores) {
  ::setpriority(PRIO_PROCESS, static_cast<id_t>(thread), ::getpriority(PRIO_PROCESS, 0));
  sched_param priority{};
  ::sched_getparam(0, &priority);
  ::sched_setscheduler(thread, ::sched_getscheduler(0), &priority);
  return !host::set_cores(thread, cores);
}

}  // namespace usbeth::service
