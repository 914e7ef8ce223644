#include "host/threads.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <cerrno>

#include "host/fields.hpp"
#include "host/thread_times.hpp"
#include "usbeth/log.hpp"

namespace usbeth::host {

namespace {

bool is_task(pid_t pid, std::string_view start_of_name, bool of_kernel, const SystemFiles& files) {
  const auto read = [&](const char* name) {
    return files.read("/proc/" + std::to_string(pid) + name).value_or("");
  };
  return read("/comm").starts_with(start_of_name) && (!of_kernel || read("/cmdline").empty());
}

std::optional<pid_t> find_task(std::string_view start_of_name, bool of_kernel,
                               const SystemFiles& files) {
  for (const pid_t pid : list_processes(files)) {
    if (is_task(pid, start_of_name, of_kernel, files)) return pid;
  }
  return std::nullopt;
}

}  // namespace

std::string name_of_process(pid_t process) {
  return SystemFiles().read(fmt::format("/proc/{}/comm", process)).value_or("");
}

std::string describe_process(pid_t process) {
  return fmt::format("{} (process {})", printable(name_of_process(process)), process);
}

std::optional<pid_t> find_process(std::string_view start_of_name) {
  return find_task(start_of_name, false, {});
}

std::optional<pid_t> find_kernel_thread(std::string_view start_of_name, const SystemFiles& files) {
  return find_task(start_of_name, true, files);
}

std::vector<pid_t> find_kernel_threads(std::string_view start_of_name) {
  const SystemFiles files;
  std::vector<pid_t> found = list_processes(files);
  std::erase_if(found, [&](pid_t pid) { return !is_task(pid, start_of_name, true, files); });
  std::ranges::sort(found);
  return found;
}

// setup_irq_thread() forbids it since Linux 6.19. A thread's own flag also shows a backport.
bool may_pin_interrupt_threads(const SystemFiles& files) {
  constexpr std::uint64_t no_setaffinity = 0x04000000;  // PF_NO_SETAFFINITY
  if (const auto thread = find_kernel_thread("irq/", files)) {
    if (const auto stat = read_process_stat(fmt::format("/proc/{}", *thread), files))
      return (stat->flags & no_setaffinity) == 0;
  }
  const std::string release = files.read("/proc/sys/kernel/osrelease").value_or("");
  const auto parts = split(release, ".-+");
  return parts.size() < 2 ||
         std::pair(number_in(parts[0]).value_or(0), number_in(parts[1]).value_or(0)) <
             std::pair<std::uint64_t, std::uint64_t>(6, 19);
}

std::vector<unsigned> cores_of(pid_t thread) {
  cpu_set_t set{};
  ::sched_getaffinity(thread, sizeof set, &set);
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

std::error_code set_cores(pid_t thread, const std::vector<unsigned>& cpus) {
  cpu_set_t set{};
  for (const unsigned cpu : cpus) {
    if (cpu < CPU_SETSIZE) CPU_SET(cpu, &set);
  }
  if (::sched_setaffinity(thread, sizeof set, &set) == 0) return {};
  return {errno, std::generic_category()};
}

void reset_scheduling(pthread_t thread) {
  const sched_param ordinary{};
  ::pthread_setschedparam(thread, SCHED_OTHER, &ordinary);
  cpu_set_t all{};
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &all);
  ::pthread_setaffinity_np(thread, sizeof all, &all);
}

std::vector<unsigned> cores_busy_with(const Controller& controller, const SystemFiles& files) {
  std::vector<unsigned> cpus = controller.interrupt_cpus();
  for (const InterruptLine& line : controller.lines) {
    const auto thread =
        line.has_fired ? find_kernel_thread(interrupt_thread(line.number), files) : std::nullopt;
    const auto its = thread ? cores_of(*thread) : std::vector<unsigned>{};
    if (its.size() == 1 && its[0] != line.cpu) cpus.push_back(its[0]);
  }
  return cpus;
}

}  // namespace usbeth::host
