#include "doctor/advice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/argv.hpp"
#include "host/cpus.hpp"

namespace usbeth::doctor {

std::string write_command(std::string_view value, const std::string& path) {
  return fmt::format("echo {} | sudo tee {}", value, host::quote(path));
}

std::string tune_command(const ExaminedAdapter& adapter) {
  return "sudo usbeth tune --interface " + host::quote(adapter.interface);
}

bool has_cores(const std::string& mask) { return mask.find_first_not_of("0,") != mask.npos; }

bool thread_is_elsewhere(const Examination& exam, unsigned interrupt, unsigned cpu) {
  const auto cores = host::parse_cpu_list(exam.fact(fmt::format("irq.{}.thread", interrupt)));
  return !cores.empty() && std::ranges::count(cores, cpu) == 0;
}

bool tune_would_spread(const ExaminedAdapter& adapter) {
  const auto has_moved = [&](const host::InterruptLine& line) {
    return line.has_fired && line.cpu && thread_is_elsewhere(adapter.exam, line.number, *line.cpu);
  };
  if (adapter.usbeth || adapter.interface.empty()) return false;
  if (adapter.controller && std::ranges::any_of(adapter.controller->lines, has_moved)) return false;
  return host::list_cores(adapter.exam.files).size() != 1 && adapter.net_file("threaded") != "1" &&
         !has_cores(adapter.net_file("queues/rx-0/rps_cpus"));
}

std::optional<Fix> try_usbeth(const ExaminedAdapter& adapter) {
  if (adapter.usbeth || adapter.fact("supported") != "yes") return std::nullopt;
  return Fix{
      "usbeth may carry heavy traffic faster, but it is slower at requests for large blocks, one "
      "at "
      "a time. To decide, run this with the far end's address. It says which servers to "
      "start there, and interrupts the link at each change of driver",
      fmt::format("sudo usbeth bench --preset everyday --adapter {} --uplink --server ADDRESS",
                  host::quote(adapter.device.info.port))};
}

Fix relieve_core(const ExaminedAdapter& adapter) {
  if (tune_would_spread(adapter)) return {.command = tune_command(adapter)};
  const std::string state = host::list_cores(adapter.exam.files).size() == 1
                                ? "there is no other core for the packet work"
                                : "the packet work is spread already";
  if (auto fix = try_usbeth(adapter)) return {state + "; " + fix->words, fix->command};
  return {state + "; to see what keeps the cores busy, run",
          "usbeth top " + host::quote(adapter.interface)};
}

}  // namespace usbeth::doctor
