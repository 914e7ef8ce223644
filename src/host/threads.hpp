// Finding processes and the kernel's threads by name, and the cores that they run on.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <optional>
#include <string_view>
#include <vector>

#include "host/controller.hpp"
#include "host/system_files.hpp"

namespace usbeth::host {

// As `ps -e` shows it. Empty if it has gone.
std::string name_of_process(pid_t process);
// Such as "dhcpd (process 412)".
std::string describe_process(pid_t process);

std::optional<pid_t> find_process(std::string_view start_of_name);
std::optional<pid_t> find_kernel_thread(std::string_view start_of_name,
                                        const SystemFiles& files = {});
// All of them, in ascending order.
std::vector<pid_t> find_kernel_threads(std::string_view start_of_name);
// How the names of those threads start. An interrupt has one only under `threadirqs`.
inline std::string interrupt_thread(unsigned number) {
  return "irq/" + std::to_string(number) + "-";
}
inline std::string napi_thread(const std::string& interface) { return "napi/" + interface + "-"; }

// Whether the kernel lets a user choose the cores of an interrupt's thread.
bool may_pin_interrupt_threads(const SystemFiles& files = {});

// A thread of 0 is the calling one.
std::vector<unsigned> cores_of(pid_t thread);
std::error_code set_cores(pid_t thread, const std::vector<unsigned>& cpus);
// Takes from a new thread the cores and the real-time priority that it has inherited. Its parent
// must call this, as under a parent that polls the thread would never run.
void reset_scheduling(pthread_t thread);

// Where the controller's interrupts land, and where their threads are pinned.
std::vector<unsigned> cores_busy_with(const Controller& controller, const SystemFiles& files = {});

}  // namespace usbeth::host
