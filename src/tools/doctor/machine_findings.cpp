#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "doctor/advice.hpp"
#include "host/cpus.hpp"
#include "host/health.hpp"
#include "tune/persistence.hpp"
#include "usb/driver_disc.hpp"
#include "usb/memory_budget.hpp"

namespace usbeth::doctor {
namespace {

using Cores = std::vector<host::Core>;

void examine_cores(Examination& exam, const Cores& cores) {
  if (cores.empty()) return;
  std::vector<unsigned> big, little;
  std::vector<std::string> loads;
  for (const host::Core& core : cores) {
    (core.kind == host::CoreKind::little ? little : big).push_back(core.cpu);
    const std::string busy = exam.fact(fmt::format("cpu.{}.busy", core.cpu));
    if (!busy.empty()) loads.push_back(busy + "%");
  }
  std::string fact =
      cores.size() == 1 ? "one core" : fmt::format("{} cores of one kind", cores.size());
  if (!little.empty()) {
    fact =
        fmt::format("big cores {}; little cores {}", fmt::join(big, ","), fmt::join(little, ","));
  }
  if (!loads.empty()) fact += fmt::format("; busy now: {}", fmt::join(loads, " "));
  exam.ok("cores", fact);
}

void examine_clock(Examination& exam, const Cores& cores) {
  // tune refuses to run without an adapter's interface.
  const auto has_interface = [](const ExaminedAdapter& each) { return !each.interface.empty(); };
  const bool may_tune = !exam.saw_machine() || std::ranges::any_of(exam.adapters, has_interface);
  const char* when = may_tune ? "" : "once an adapter has an interface, run";
  // Heat lowers the limit too, and no setting lifts that.
  const bool throttled = host::read_health(exam.files).throttled == true;
  std::set<std::string> seen;
  for (const host::Core& core : cores) {
    const auto path = host::clock_folder(core.cpu);
    const std::uint64_t best = core.max_khz.value_or(0);
    if (core.governor.empty() || !seen.insert(fmt::format("{} {}", core.governor, best)).second)
      continue;
    const std::uint64_t limit = exam.files.read_number(path + "scaling_max_freq").value_or(best);
    const auto now = host::current_khz(core.cpu, exam.files);
    const std::string fact =
        fmt::format("CPU{} runs at {} of {} MHz, under the governor {}", core.cpu,
                    now ? std::to_string(*now / 1000) : "?", best / 1000, core.governor);
    if (limit < best && !throttled) {
      exam.add(Level::note, "clock", fmt::format("{}, and is held to {} MHz", fact, limit / 1000),
               "where a core is full, the rate falls with its clock",
               {when, "sudo usbeth tune --clock max"});
    } else if (core.governor != "performance") {
      exam.add(Level::note, "clock", fact, "bursts meet a slow clock, and results vary",
               {when, "sudo usbeth tune"});
    } else {
      exam.ok("clock", fact);
    }
  }
}

void examine_health(Examination& exam) {
  const host::Health health = host::read_health(exam.files);
  const std::string heat =
      health.celsius ? fmt::format("the processor is at {:.0f} C", *health.celsius) : "";
  const bool starved = health.under_voltage == true;
  if (starved || health.had_under_voltage) {
    exam.add(starved ? Level::problem : Level::note, "power",
             starved ? "the supply voltage is too low"
                     : "the supply voltage has been too low since boot",
             "the processor slows down, and USB devices reset",
             {"use a stronger power supply and a shorter cable"});
  }
  if ((health.throttled == true && !starved) || health.celsius >= 80) {
    const char* throttling =
        heat.empty() ? "the processor is being slowed" : ", and is being slowed";
    exam.add(Level::problem, "temperature", heat + (health.throttled == true ? throttling : ""),
             "the clock falls under load, and the rate with it", {"add a heat sink or a fan"});
  } else if (health.celsius) {
    exam.ok("temperature", heat);
  }
}

void examine_irqbalance(Examination& exam) {
  if (exam.fact("irqbalance") == "no") exam.ok("irqbalance", "irqbalance is not running");
  if (exam.fact("irqbalance") != "yes") return;
  exam.add(Level::note, "irqbalance", "irqbalance is running",
           "it moves interrupts every ten seconds, and so undoes tuning",
           exam.fact("systemd") == "no"
               ? Fix{"stop its service, and disable it"}
               : Fix{.command = "sudo systemctl disable --now irqbalance"});
}

void examine_usbfs(Examination& exam) {
  constexpr std::uint64_t enough = 8;  // MiB: a capture takes up to 7
  const std::string path(usb::memory_limit_file);
  const auto limit = exam.files.read_number(path);
  if (!limit) return;
  const std::string fact =
      *limit == 0 ? "usbfs memory has no limit" : fmt::format("usbfs may use {} MiB", *limit);
  if (*limit == 0 || *limit >= enough) return exam.ok("usbfs-memory", fact);
  exam.add(Level::problem, "usbfs-memory", fact, "usbeth may find too little room for its URBs",
           {.command = write_command("16", path)});
}

}  // namespace

void examine_machine(Examination& exam) {
  exam.subject = "machine";
  if (exam.adapters.empty() && std::ranges::none_of(exam.devices, usb::is_driver_disc) &&
      exam.saw_machine()) {
    exam.add(Level::note, "adapters", "no USB Ethernet adapter is plugged in",
             "only the machine itself was examined", {"plug one in, and run usbeth doctor again"});
  }
  const Cores cores = host::list_cores(exam.files);
  examine_cores(exam, cores);
  examine_clock(exam, cores);
  examine_health(exam);
  examine_irqbalance(exam);
  examine_usbfs(exam);
  if (tune::is_persisting(exam.files)) exam.ok("tuning", "usbeth tune --persist is in force");
  if (exam.fact("tun") == "no") {
    exam.add(Level::note, "permissions", "this user cannot open /dev/net/tun",
             "usbeth cannot make its TAP", {"run usbeth with sudo"});
  } else if (exam.fact("tun") == "absent") {
    exam.add(Level::note, "permissions", "there is no /dev/net/tun", "usbeth cannot make its TAP",
             {.command = "sudo modprobe tun"});
  }
}

}  // namespace usbeth::doctor
