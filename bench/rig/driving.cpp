#include "rig/driving.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "host/cpus.hpp"
#include "netlink/ethtool.hpp"
#include "netlink/link.hpp"
#include "observe/target.hpp"
#include "rig/path.hpp"
#include "rig/text.hpp"
#include "rig/traffic.hpp"
#include "tune/tuner.hpp"

namespace usbeth::rig {
namespace {

constexpr double carrier_seconds = 30;
constexpr double hand_back_seconds = 90;

std::string unused_tap_name() {
  netlink::Netlink netlink;
  for (unsigned i = 0;; ++i) {
    std::string name = fmt::format("bench{}", i);
    if (!netlink::find_link(netlink, name)) return name;
  }
}

}  // namespace

Driving::Driving(const Subject& subject, const Step& step, bool force)
    : interface_(subject.interface) {
  if (subject.driven) return;
  const bool managed = step.driver.usbeth && is_managed(interface_);
  if (step.driver.usbeth) {
    start_usbeth(subject, step.usbeth_options, force);
  } else {
    tune_kernel(step.driver);
  }
  const auto linked = [&] {
    check();
    return has_carrier(interface_);
  };
  if (!wait_until(carrier_seconds, linked, 0.05)) {
    throw Error(fmt::format("there was no link within {} s; check the cable", carrier_seconds));
  }
  // While NetworkManager takes the TAP over, its addresses are away for a moment.
  if (managed) wait_until(carrier_seconds, [&] { return is_managed(interface_); }, 0.5);
}

void Driving::start_usbeth(const Subject& subject, const Argv& options, bool force) {
  remember_what_a_hand_back_loses();
  interface_ = unused_tap_name();
  Argv command{std::filesystem::read_symlink("/proc/self/exe"), "--tap", interface_, "--port",
               subject.usb_port};
  if (force) command.emplace_back("--force");
  append(command, options);
  usbeth_.emplace(command, std::nullopt, hand_back_seconds);
}

// The kernel's driver comes back with its defaults, and the user may have tuned it.
void Driving::remember_what_a_hand_back_loses() {
  for (const auto& [name, feature] : netlink::list_features(interface_)) {
    if (feature.changeable)
      journal_.record({"feature", interface_, name, feature.requested ? "on" : "off"});
  }
  const std::string folder = fmt::format("/sys/class/net/{}/", interface_);
  for (const char* name : {"queues/rx-0/rps_cpus", "queues/rx-0/rps_flow_cnt", "threaded",
                           "gro_flush_timeout", "napi_defer_hard_irqs"}) {
    const auto value = journal_.files().read(folder + name);
    if (value) journal_.record({.kind = "file", .target = folder + name, .value = *value});
  }
}

void Driving::tune_kernel(const Driver& driver) {
  if (driver.no_tso) require(tune::set_feature(journal_, interface_, "tso", false));
  if (!driver.tuned) return;
  const auto controller = host::controller_of_interface(interface_).value_or(host::Controller{});
  const auto cores = tune::cores_for_interrupts(journal_.files());
  std::vector<unsigned> busy = controller.interrupt_cpus();
  for (const auto& line : controller.lines) {
    if (!line.has_fired || cores.empty() || cores[0] == line.cpu) continue;
    if (tune::pin_interrupt_thread(journal_, line.number, cores[0]).applied())
      busy.push_back(cores[0]);
  }
  const bool pinned = busy != controller.interrupt_cpus();
  const auto steering = tune::set_rps_away_from(journal_, interface_, busy);
  const auto threads = tune::set_threaded_napi(journal_, interface_);
  if (!pinned && !steering.applied() && !threads.applied()) {
    throw Skipped(fmt::format("neither RPS ({}) nor threaded NAPI ({}) can be set",
                              steering.refusal, threads.refusal));
  }
}

void Driving::check() {
  if (usbeth_ && !usbeth_->running()) throw Error("usbeth ended: " + usbeth_->last_error());
}

Strings Driving::finish() {
  Strings failures;
  if (usbeth_ && usbeth_->running()) {
    usbeth_->stop();
    if (!usbeth_->succeeded()) {
      // Its log says what it could not give back.
      failures = split(usbeth_->errors(), '\n');
      for (auto& line : failures) {
        if (line.starts_with("warning: ")) line.erase(0, line.find(' ') + 1);
      }
      failures.back() = "usbeth did not end cleanly";
    }
  }
  append(failures, journal_.undo().failed);
  return failures;
}

Step with_iperf_cores(Step step) {
  if (!step.on_board || step.placement.iperf_cpu) return step;
  const auto cores = host::list_cores();
  step.placement.iperf_cpu = cores.back().cpu;
  if (cores.size() > 2) step.placement.second_iperf_cpu = cores[cores.size() - 2].cpu;
  return step;
}

result::Settings place(undo::Journal& journal, const Step& step, const std::string& interface) {
  const auto& [iperf_cpu, irq_cpu, clock_mhz, rps_cpus, second_iperf_cpu] = step.placement;
  result::Settings placed;
  if (clock_mhz == 0U) {
    // A machine without frequency scaling is as fixed as it can be.
    if (tune::fix_cpu_clock(journal).applied()) placed["cpu-mhz"] = "max";
  } else if (clock_mhz) {
    require(tune::fix_cpu_clock(journal, std::uint64_t{*clock_mhz} * 1000));
    placed["cpu-mhz"] = std::to_string(*clock_mhz);
  }
  if (irq_cpu) {
    const auto controller = observe::find_target(interface).controller;
    auto lines = controller.value_or(host::Controller{}).lines;
    // A spare vector that no driver has asked for has no affinity to set.
    std::erase_if(lines, [](const host::InterruptLine& line) { return line.handlers.empty(); });
    if (lines.empty()) throw Skipped("it has no interrupt to move");
    for (const auto& line : lines) require(tune::move_interrupt(journal, line, *irq_cpu));
    placed["interrupt"] = std::to_string(*irq_cpu);
  }
  if (iperf_cpu) {
    if (std::ranges::count(host::list_cores(), *iperf_cpu, &host::Core::cpu) == 0) {
      throw Skipped(fmt::format("there is no CPU {} for iperf3", *iperf_cpu));
    }
    placed["iperf3"] = std::to_string(*iperf_cpu);
  }
  if (second_iperf_cpu && step.load.tx && step.load.rx) {
    placed["second iperf3"] = std::to_string(*second_iperf_cpu);
  }
  if (rps_cpus) {
    require(tune::set_rps(journal, interface, *rps_cpus));
    placed["rps"] = rps_cpus->empty() ? "none" : fmt::to_string(fmt::join(*rps_cpus, ","));
  }
  for (const auto& option : step.usbeth_options) {
    if (option.starts_with("--cpu=")) placed["driver"] = option.substr(option.find('=') + 1);
  }
  return placed;
}

}  // namespace usbeth::rig
