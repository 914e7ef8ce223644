#include "rig/driving.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <ranges>

#include "drivers/families.hpp"
#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "host/own_program.hpp"
#include "host/threads.hpp"
#include "netlink/ethtool.hpp"
#include "observe/target.hpp"
#include "rig/clients.hpp"
#include "rig/path.hpp"
#include "rig/traffic.hpp"
#include "tune/tuner.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

// A switch on the way may drop large frames, and tell neither end.
void require_path_mtu(const Subject& subject, unsigned mtu) {
  constexpr double patience = 8;  // a new MTU may restart the link
  const bool ipv6 = subject.server.empty();
  // BusyBox's ping has neither -V nor -M. Up to the interface's MTU it sends whole packets anyway.
  const bool can_forbid_fragments = !output_if_any({"ping", "-V"}).empty();
  const auto answers = [&](unsigned size) {
    Argv command = ping_client(ipv6 ? subject.server6 : subject.server, subject.ip_interface(), 1);
    if (can_forbid_fragments) append(command, {"-M", "do"});
    append(command, {"-s", std::to_string(size - (ipv6 ? 48 : 28))});
    return !output_if_any(command).empty();
  };
  if (wait_until(patience, [&] { return answers(1280); }) && !answers(mtu) && !answers(mtu)) {
    throw Skipped(
        fmt::format("packets of {} bytes do not get through; raise the far end's MTU", mtu));
  }
}

void set_mtu(undo::Journal& journal, const Subject& subject, const std::string& mtu) {
  const auto setting = [&](const std::string& name) {
    return undo::FileValue{"/sys/class/net/" + name + "/mtu", mtu};
  };
  // The kernel lowers the MTU of a VLAN or macvlan with its parent's, but never raises it.
  const auto links = state_of(subject.interface).links();
  for (const auto& link : std::views::reverse(links)) undo::remember(journal, setting(link.name));
  for (const auto& link : links) {
    if (link.name == subject.interface || link.name == subject.ip_interface())
      require(tune::set(journal, setting(link.name)));
  }
}

bool has_driver(const std::string& interface, const takeover::KernelDriver& driver) {
  return host::SystemFiles().link_name("/sys/class/net/" + interface + "/device/driver") ==
         driver.name;
}

}  // namespace

takeover::Consent consent_of(const Options& options) {
  return {.uplink = options.uplink, .force = options.force};
}

std::string switch_obstacle(const Subject& subject, const takeover::KernelDriver& driver,
                            const Options& options) {
  if (has_driver(subject.interface, driver)) return {};
  if (subject.usb_port.empty())
    return "it has another driver, and bench switches only AX88179, RTL8153 and RTL8156 adapters";
  try {
    takeover::plan_switch(
        usb::select_adapter(usb::list_devices(), drivers::families(), {.port = subject.usb_port}),
        driver, consent_of(options));
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

Strings DriverTurn::differences() const {
  Strings all = differences_before_tuning_;
  append(all, netlink::compare_packet_path(baseline_, state_of(interface_)));
  return all;
}

void DriverTurn::ready(bool ipv6) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    if (!std::exchange(started_, true)) start();
    check();
    if (switch_) switch_->note_leases();
    if (reached_by_.insert(ipv6 ? AF_INET6 : AF_INET).second) preflight_.await_server(ipv6);
  } catch (const Error&) {
    failure_ = std::current_exception();
    throw;
  }
}

void DriverTurn::start() {
  if (subject_.driven) return;
  const bool on_tap = step_.driver.usbeth && !step_.runs_usbeth_capture();
  const bool managed = on_tap && is_managed(interface_);
  const auto speed_before = netlink::link_speed(interface_);
  if (on_tap) start_usbeth();
  if (const auto* named = step_.driver.named; named != nullptr && !has_driver(interface_, *named))
    switch_kernel_driver(*named);
  if (step_.driver.no_tso) require(tune::set_feature(journal_, interface_, "tso", false));
  if (step_.driver.tuned) {
    differences_before_tuning_ = differences();
    tune_kernel();
    baseline_ = state_of(interface_);
  }
  const auto linked = [&] {
    check();
    // Until the TAP takes its name, the kernel's interface has carrier.
    return has_carrier(interface_) && (!usbeth_ || !observe::ask_driver(interface_).texts.empty());
  };
  if (!wait_until(carrier_seconds, linked, 0.05)) {
    throw Error(fmt::format("there was no link within {} s; check the cable", carrier_seconds));
  }
  // While NetworkManager takes the TAP over, its addresses are away for a moment.
  if (managed) wait_until(carrier_seconds, [&] { return is_managed(interface_); }, 0.5);
  // A speed that was set with ethtool stays behind with the first driver.
  const auto speed = netlink::link_speed(interface_);
  if (switch_ && speed && speed_before && speed->mbit != speed_before->mbit) {
    preflight_.warn(fmt::format("{} links at {} Mbit/s under {}, and at {} under its own driver",
                                interface_, speed->mbit, step_.driver.named->name,
                                speed_before->mbit));
  }
}

void DriverTurn::switch_kernel_driver(const takeover::KernelDriver& driver) {
  try {
    const Strings warnings =
        switch_.emplace(subject_.usb_port).start(drivers::families(), driver, consent_of(options_));
    for (const auto& each : warnings) preflight_.warn(each);
  } catch (const Error& error) {
    preflight_.rule_out(driver, error.what());
    throw Skipped(error.what());
  }
}

void DriverTurn::start_usbeth() {
  // The driver gives up the privilege to place this thread again.
  undo::remember(journal_, undo::ThreadCores{host::napi_thread(interface_)});
  Argv command{host::own_program(), "--tap",          interface_, "--port",
               subject_.usb_port,   "--no-carry-back"};
  append(command, options_.consent_flags());
  append(command, step_.usbeth_options);
  journal_.record(undo::ChildDriver{subject_.usb_port, interface_});
  usbeth_.emplace(command, std::nullopt, hand_back_seconds);
}

void DriverTurn::tune_kernel() {
  const takeover::Consent consent = consent_of(options_);
  const auto steps = tune::tune(journal_, {observe::find_target(interface_)},
                                {.may_interrupt_uplink = consent.uplink || consent.force});
  for (const auto& [name, outcome, changed] : steps) {
    if (name == "ncm" && !outcome.applied())
      preflight_.warn(fmt::format("cannot set {} ({})", outcome.what, outcome.refusal));
  }
  Strings refusals;
  for (const auto& [name, outcome, changed] : steps) {
    if (name != "napi" && name != "rps" && name != "ncm" && !(name == "irq" && changed)) continue;
    if (outcome.applied()) return;
    refusals.push_back(fmt::format("{} ({})", outcome.what, outcome.refusal));
  }
  throw Skipped(fmt::format("cannot set {}", fmt::join(refusals, ", nor ")));
}

void DriverTurn::check() {
  if (usbeth_ && !usbeth_->running()) throw Error("usbeth ended: " + usbeth_->last_error());
}

bool DriverTurn::finish() {
  const bool was_running = usbeth_ && usbeth_->running();
  if (was_running) usbeth_->stop();
  const bool failed = was_running && !usbeth_->succeeded();
  // Its log says what it could not carry, or give back.
  const std::string errors = was_running ? usbeth_->errors() : "";
  for (const auto line : host::lines_of(errors)) {
    constexpr std::string_view mark = "warning: ";
    if (const std::size_t at = line.find(mark); at != line.npos) {
      preflight_.warn(std::string(line.substr(at + mark.size())));
    } else if (failed) {
      log::info(line);
    }
  }
  if (failed) log::warning("usbeth did not end cleanly");
  // The tuning first, while its interface is still there.
  const bool untuned = journal_.undo();
  const bool switched_back = !switch_ || switch_->hand_back();
  switch_.reset();
  return untuned && switched_back && !failed;
}

Step with_iperf_cores(Step step) {
  if (!step.on_board || step.placement.iperf_cpu) return step;
  const auto cores = host::list_cores();
  step.placement.iperf_cpu = cores.back().cpu;
  if (cores.size() > 2) step.placement.second_iperf_cpu = cores[cores.size() - 2].cpu;
  return step;
}

result::Settings place(undo::Journal& journal, const Step& step, const Subject& subject) {
  const auto& [iperf_cpu, irq_cpu, clock_mhz, rps_cpus, second_iperf_cpu, qdisc, mtu] =
      step.placement;
  const std::string& interface = subject.interface;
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
  } else if (iperf_cpu && step.load.kind == Kind::echo) {
    // Pings are one flow, and RPS draws its core at boot. On the client's it would be much slower.
    tune::keep_rps_off(journal, interface, *iperf_cpu);
  }
  if (!qdisc.empty()) {
    require(tune::set_root_qdisc(journal, interface, qdisc));
    placed["qdisc"] = qdisc;
  }
  if (mtu) {
    placed["mtu"] = std::to_string(*mtu);
    set_mtu(journal, subject, placed["mtu"]);
    require_path_mtu(subject, *mtu);
  }
  for (const auto& option : step.usbeth_options) {
    if (option.starts_with("--cpu=")) placed["driver"] = option.substr(option.find('=') + 1);
  }
  return placed;
}

}  // namespace usbeth::rig
