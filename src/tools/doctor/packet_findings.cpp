// Whether the machine keeps up with the adapter: what limits, where the work runs, and the queue.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "doctor/advice.hpp"
#include "host/argv.hpp"
#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "host/health.hpp"
#include "netlink/qdisc.hpp"
#include "observe/limit.hpp"

namespace usbeth::doctor {
namespace {

std::optional<observe::Load::Core> core_load(const Examination& exam, unsigned cpu) {
  const auto busy = host::number_in(exam.fact(fmt::format("cpu.{}.busy", cpu)));
  if (!busy) return std::nullopt;
  return observe::Load::Core{cpu, static_cast<double>(*busy)};
}

// Empty if it was idle.
std::optional<observe::Load> load_seen(const ExaminedAdapter& adapter) {
  const Examination& exam = adapter.exam;
  const auto real = [](std::uint64_t number) { return static_cast<double>(number); };
  const host::Health health = host::read_health(exam.files);
  observe::Load load{.mbit = real(adapter.count("mbit").value_or(0)),
                     .under_voltage = health.under_voltage == true,
                     .hot = health.throttled == true};
  if (const auto mbit = adapter.link_mbit()) load.speeds.link_mbit = real(*mbit);
  if (adapter.device.speed_mbit != 0) load.speeds.usb_mbit = adapter.device.speed_mbit;
  const std::string shares = adapter.fact("wire_pct");
  for (const auto share : host::words_of(shares))
    load.directions.push_back({real(host::number_in(share).value_or(0))});
  for (const host::Core& core : host::list_cores(exam.files)) {
    const auto its = core_load(exam, core.cpu);
    if (its && (!load.busiest_core || its->busy_pct > load.busiest_core->busy_pct))
      load.busiest_core = its;
  }
  const host::Controller controller = adapter.controller.value_or(host::Controller{});
  for (const host::InterruptLine& line : controller.lines) {
    const auto rate = host::number_in(exam.fact(fmt::format("irq.{}.rate", line.number)));
    if (line.cpu && rate >= observe::many_interrupts_a_second)
      load.interrupt_core = core_load(exam, *line.cpu);
  }
  // Older snapshots have no rate, so there the interrupts are the only sign of traffic.
  const bool idle = adapter.count("mbit") ? load.mbit == 0 : !load.interrupt_core;
  return idle ? std::nullopt : std::optional(load);
}

void examine_limit(Examination& exam, const ExaminedAdapter& adapter) {
  const auto load = load_seen(adapter);
  const observe::Limit limit = load ? find_limit(*load) : observe::Limit{};
  if (limit.kind.empty() || adapter.fact("mbit").empty()) return;
  const std::string fact = fmt::format("now {} Mbit/s: {}", adapter.fact("mbit"), limit.words);
  // Every other limit that can be lifted has a finding of its own.
  if (limit.kind != "core") {
    exam.ok("limit", fact);
  } else {
    exam.add(Level::note, "limit", fact, "if the traffic needs that core, it sets the limit",
             {"to see what keeps it busy, run", "usbeth top " + host::quote(adapter.interface)});
  }
  exam.findings.back().limit = limit.kind;
}

void examine_steering(Examination& exam, const ExaminedAdapter& adapter) {
  const std::string rps = adapter.net_file("queues/rx-0/rps_cpus");
  if (rps.empty()) return;
  const bool one_core = host::list_cores(exam.files).size() == 1;
  if (has_cores(rps)) {
    exam.ok("rps", "RPS spreads received packets over the cores of mask " + rps);
  } else if (!tune_would_spread(adapter)) {
    exam.ok("rps", one_core ? "RPS is off, and of no use with one core"
                            : "RPS is off; a thread does the packet work");
  } else {
    const bool full = full_interrupt_core(adapter).has_value();
    exam.add(full ? Level::problem : Level::note, "rps", "RPS and threaded NAPI are off",
             fmt::format("all work on received packets stays on the interrupt's core, {}",
                         full ? "which is full"
                              : "which matters only if that fills; run doctor under load to see"),
             {.command = tune_command(adapter)});
  }
  if (!exam.files.exists(adapter.net_path("queues/tx-1"))) {
    exam.ok("xps", "XPS does not apply, as it has one transmit queue");
  } else if (has_cores(adapter.net_file("queues/tx-0/xps_cpus"))) {
    exam.ok("xps", "XPS is on");
  } else if (!one_core) {
    exam.add(Level::note, "xps", "XPS is off", "cores contend for the transmit queues",
             {.command = tune_command(adapter)});
  }
}

void examine_queue(Examination& exam, const ExaminedAdapter& adapter) {
  // Any other is somebody's own work, such as a shaper, which `tune` would replace.
  constexpr std::array<std::string_view, 5> plain{"pfifo_fast", "pfifo", "bfifo", "codel",
                                                  "noqueue"};
  const std::string kind = adapter.fact("qdisc");
  if (adapter.usbeth) return exam.ok("qdisc", "usbeth queues fairly by itself");
  if (kind.empty()) return;
  if (netlink::is_fair_queue(kind))
    return exam.ok("qdisc", fmt::format("its queue, {}, is fair", kind));
  if (std::ranges::count(plain, kind) == 0) return exam.ok("qdisc", "its queue is " + kind);
  exam.add(Level::note, "qdisc", fmt::format("its queue, {}, is not a fair one", kind),
           "under load one stream can starve the others, and delay grows",
           {.command = tune_command(adapter)});
}

void examine_pause_frames(Examination& exam, const ExaminedAdapter& adapter) {
  const auto received = adapter.count("rx_pause"), sent = adapter.count("tx_pause"),
             missed = adapter.count("rx_missed");
  const std::string obeys = adapter.fact("obeys_pause");
  if (received > 0U && obeys != "no") {
    exam.add(Level::note, "pause", fmt::format("it has received {} PAUSE frames", *received),
             "the far end holds up its transmission",
             obeys == "always" ? Fix{"turn flow control off at the far end"}
                               : Fix{.command = fmt::format("sudo ethtool -A {} rx off",
                                                            host::quote(adapter.interface))});
  } else if (sent > 0U || missed > 0U) {
    exam.add(Level::note, "pause",
             sent > 0U ? fmt::format("it has sent {} PAUSE frames", *sent)
                       : fmt::format("its FIFO has overflowed, losing {} frames", *missed),
             "frames have come faster than the machine took them", relieve_core(adapter));
  } else if (received > 0U) {
    exam.ok("pause", "it ignores the PAUSE frames that it receives");
  } else if (received || sent) {
    exam.ok("pause", "it has counted no PAUSE frame");
  } else if (!adapter.fact("access").empty()) {
    exam.ok("pause", "its driver counts no PAUSE frames; see `ethtool -S` at the far end");
  }
}

}  // namespace

std::optional<unsigned> full_interrupt_core(const ExaminedAdapter& adapter) {
  const auto load = load_seen(adapter);
  if (!load || !load->interrupt_core || find_limit(*load).kind != "interrupt-core")
    return std::nullopt;
  return load->interrupt_core->cpu;
}

void examine_packet_work(Examination& exam, const ExaminedAdapter& adapter) {
  examine_limit(exam, adapter);
  examine_steering(exam, adapter);
  examine_queue(exam, adapter);
  examine_pause_frames(exam, adapter);
}

}  // namespace usbeth::doctor
