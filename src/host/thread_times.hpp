// How much CPU time each program has used, and on which core.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/system_files.hpp"

namespace usbeth::host {

// In rising order.
std::vector<pid_t> list_processes(const SystemFiles& files = {});

// What `stat` says in a folder such as /proc/PID or /proc/PID/task/TID.
struct ProcessStat {
  std::string name;
  std::uint64_t session = 0;
  std::uint64_t ticks = 0;  // of CPU time
  std::uint64_t threads = 0;
  std::uint64_t cpu = 0;
  std::uint64_t flags = 0;
};
std::optional<ProcessStat> read_process_stat(const std::string& folder,
                                             const SystemFiles& files = {});

struct ThreadTime {
  std::string process;  // its name
  unsigned cpu = 0;     // where it last ran
  double seconds = 0;
};

using ThreadTimes = std::map<pid_t, ThreadTime>;
// It takes a while. The newest processes tend to be the busy ones, so read them last before a
// window and first after it.
ThreadTimes read_thread_times(bool newest_first, const SystemFiles& files);

// Seconds by core, then by the name of the process. The kernel keeps no time for each core, so a
// thread counts wholly where it last ran. One that ended before `after` is left out.
std::map<unsigned, std::map<std::string, double>> process_times_between(const ThreadTimes& before,
                                                                        const ThreadTimes& after);

}  // namespace usbeth::host
