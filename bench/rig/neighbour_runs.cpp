// TCP beside a command of the user's: the traffic alone, the command alone, and then both.
#include <algorithm>
#include <array>
#include <utility>

#include "host/fields.hpp"
#include "host/thread_times.hpp"
#include "rig/text.hpp"
#include "rig/traffic.hpp"

namespace usbeth::rig {
namespace {

// Whenever the command ends well it starts again. The trap ends it if bench is killed.
constexpr const char* repeat_command = R"(
  trap 'trap - TERM; kill 0' TERM
  while sh -c "$0" >/dev/null & wait $!; do :; done)";

class NeighbourCommand {
 public:
  // What it has done so far.
  struct Progress {
    double at = 0;
    // In calls to read, in calls to write, and from and to storage, which covers mapped files.
    std::array<result::Count, 4> bytes{};
  };

  explicit NeighbourCommand(const std::string& command)
      : shell_({"sh", "-c", repeat_command, command}) {}

  // A process's counts include the children that it has waited for.
  Progress progress() {
    if (!shell_.running()) throw Error("the neighbour failed: " + shell_.last_error());
    Progress sum;
    for (const pid_t pid : host::list_processes()) {
      const std::string folder = "/proc/" + std::to_string(pid);
      const auto stat = host::read_process_stat(folder);
      if (!stat || std::cmp_not_equal(stat->session, shell_.pid())) continue;
      const auto counts = host::SystemFiles().read(folder + "/io");
      if (!counts && pid == shell_.pid()) {
        throw Skipped("this kernel does not count a process's I/O (CONFIG_TASK_IO_ACCOUNTING)");
      }
      const auto count = [&](const char* name) {
        return host::number_in(word_near(counts.value_or(""), name)).value_or(0);
      };
      sum.at = now();
      sum.bytes[0] += count("rchar:");
      sum.bytes[1] += count("wchar:");
      sum.bytes[2] += count("read_bytes:");
      sum.bytes[3] += count("write_bytes:");
    }
    return sum;
  }

  static result::Flow between(const Progress& start, const Progress& end) {
    result::Flow flow{.seconds = end.at - start.at};
    for (std::size_t i = 0; i < end.bytes.size(); ++i) {
      const result::Count before = std::min(start.bytes.at(i), end.bytes.at(i));
      flow.bytes = std::max(flow.bytes, end.bytes.at(i) - before);
    }
    return flow;
  }

 private:
  Child shell_;
};

void measure_alone(const Trial& trial, NeighbourCommand& command, result::Neighbour& neighbour) {
  const auto start = command.progress();
  const observe::Sample before = trial.meter->start();
  pause(trial.step.load.seconds);
  for (const auto& cpu : trial.meter->window(before, trial.meter->stop()).cpus) {
    if (!cpu.controller_interrupts) continue;
    neighbour.interrupts_alone =
        neighbour.interrupts_alone.value_or(0) + *cpu.controller_interrupts;
  }
  neighbour.alone = NeighbourCommand::between(start, command.progress());
}

}  // namespace

void run_beside_neighbour(const Trial& trial, result::Run& run) {
  result::Neighbour neighbour{.command = trial.options.neighbour};
  if (!trial.step.traced) {
    result::Run alone = run;
    run_tcp(trial, alone);
    const result::Flow& flow = alone.tx ? *alone.tx : alone.rx.value();
    neighbour.traffic_alone = {flow.bytes, flow.seconds};
  }
  NeighbourCommand command(neighbour.command);
  pause(trial.step.load.warm_up);
  if (!trial.step.traced) measure_alone(trial, command, neighbour);

  std::vector<NeighbourCommand::Progress> ends;
  Trial beside = trial;
  beside.around_window = [&] { ends.push_back(command.progress()); };
  run_tcp(beside, run);
  neighbour.beside = NeighbourCommand::between(ends.front(), ends.back());
  if (!trial.step.traced) run.neighbour = std::move(neighbour);
}

}  // namespace usbeth::rig
