#include "host/thread_times.hpp"

#include <unistd.h>

#include <algorithm>

#include "host/fields.hpp"

namespace usbeth::host {

std::vector<pid_t> list_processes(const SystemFiles& files) {
  std::vector<pid_t> pids;
  for (const auto& entry : files.list("/proc")) {
    if (const auto pid = number_in<pid_t>(entry)) pids.push_back(*pid);
  }
  std::ranges::sort(pids);
  return pids;
}

ThreadTimes read_thread_times(bool newest_first, const SystemFiles& files) {
  const auto ticks_per_second = static_cast<double>(::sysconf(_SC_CLK_TCK));
  const auto time_of = [&](const ProcessStat& stat, const std::string& process) {
    return ThreadTime{process, static_cast<unsigned>(stat.cpu),
                      static_cast<double>(stat.ticks) / ticks_per_second};
  };
  ThreadTimes times;
  std::vector<pid_t> pids = list_processes(files);
  if (newest_first) std::ranges::reverse(pids);
  for (const pid_t pid : pids) {
    // The process's own `stat` would include its threads that have ended.
    const std::string first = std::to_string(pid), tasks = "/proc/" + first + "/task/";
    const auto process = read_process_stat(tasks + first, files);
    if (!process) continue;
    // Or a tool of usbeth's would pass for its driver.
    const std::string name = process->name + (pid == ::getpid() ? " (measuring)" : "");
    times[pid] = time_of(*process, name);
    if (process->threads == 1) continue;
    for (const auto& task : files.list(tasks)) {
      if (const auto thread = read_process_stat(tasks + task, files)) {
        // The rig's own client is part of what is measured.
        const bool is_client = pid == ::getpid() && thread->name != process->name;
        times[number_in<pid_t>(task).value_or(0)] =
            time_of(*thread, is_client ? thread->name : name);
      }
    }
  }
  return times;
}

std::optional<ProcessStat> read_process_stat(const std::string& folder, const SystemFiles& files) {
  // Counted from the state, which follows the name. The name may hold spaces and brackets.
  enum Column : std::size_t { session = 3, flags = 6, user = 11, system, threads = 17, cpu = 36 };
  const std::string text = files.read(folder + "/stat").value_or("");
  const std::size_t open = text.find('('), close = text.rfind(')');
  if (open == text.npos || close == text.npos || close < open) return std::nullopt;
  const auto words = words_of(std::string_view(text).substr(close + 1));
  if (words.size() <= cpu) return std::nullopt;
  const auto number = [&](Column column) { return number_in(words[column]).value_or(0); };
  return ProcessStat{text.substr(open + 1, close - open - 1),
                     number(session),
                     number(user) + number(system),
                     number(threads),
                     number(cpu),
                     number(flags)};
}

std::map<unsigned, std::map<std::string, double>> process_times_between(const ThreadTimes& before,
                                                                        const ThreadTimes& after) {
  std::map<unsigned, std::map<std::string, double>> times;
  for (const auto& [thread, end] : after) {
    const auto start = before.find(thread);
    const double seconds = end.seconds - (start != before.end() ? start->second.seconds : 0);
    if (seconds > 0) times[end.cpu][end.process] += seconds;
  }
  return times;
}

}  // namespace usbeth::host
