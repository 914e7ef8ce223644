#include "rig/privacy.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "host/fields.hpp"

namespace usbeth::rig {
namespace {

// Its first word, less any folder. A variable's value may have quotes and spaces.
std::string program_of(const std::string& command) {
  const auto words = host::words_of(command);
  if (words.empty() || words[0].find_first_of("='\"\\") != std::string_view::npos)
    return "a shell command";
  return std::string(words[0].substr(words[0].rfind('/') + 1));
}

std::string name_to_keep(const std::string& name, const std::string& neighbour) {
  constexpr std::array own{"iperf3", "ping", "tcpdump", "usb-storage"};
  constexpr std::array beginnings{"usbeth", "ksoftirqd/", "napi/", "irq/", "migration/", "rcu_"};
  // A worker's name goes on with its work, such as a tunnel's name.
  if (name.starts_with("kworker/")) return "kworker";
  const auto starts_it = [&](const char* start) { return name.starts_with(start); };
  const bool related = name == neighbour || std::ranges::count(own, name) != 0 ||
                       std::ranges::any_of(beginnings, starts_it);
  return related ? name : "other programs";
}

}  // namespace

Argv command_to_keep(const Options& options) {
  Argv words{"usbeth", options.command};
  for (const auto& adapter : options.adapters) append(words, {"--adapter", adapter});
  for (const auto& address : options.addresses) append(words, {"--address", address});
  if (options.port != Options().port)
    append(words, {"--server-port", std::to_string(options.port)});
  append(words, options.consent_flags());
  return words;
}

void remove_private_names(result::Run& run) {
  if (run.neighbour) run.neighbour->command = program_of(run.neighbour->command);
  const std::string neighbour = run.neighbour ? run.neighbour->command : "";
  if (run.window) {
    for (result::CpuTime& cpu : run.window->cpus) {
      for (const auto& [name, seconds] : std::exchange(cpu.processes, {})) {
        cpu.processes[name_to_keep(name, neighbour)] += seconds;
      }
    }
  }
  if (run.trace && run.trace->interrupts && run.trace->interrupts->timeline) {
    for (result::Track& track : run.trace->interrupts->timeline->tracks) {
      if (track.kind == "task") track.name = name_to_keep(track.name, neighbour);
    }
  }
}

}  // namespace usbeth::rig
