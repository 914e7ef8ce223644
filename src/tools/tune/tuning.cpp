#include "tune/tuning.hpp"

#include <fmt/format.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include <algorithm>

#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "host/threads.hpp"
#include "netlink/ethtool.hpp"
#include "netlink/interface_users.hpp"
#include "netlink/qdisc.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::tune {
namespace {

constexpr const char* no_napi = "its driver does not use NAPI";

template <typename Step>
Outcome attempt_step(std::string what, Step step) {
  try {
    step();
    return {std::move(what), ""};
  } catch (const Error& error) {
    return {std::move(what), error.what()};
  }
}

void change_file(undo::Journal& journal, const std::string& path, const std::string& value) {
  undo::change(journal, undo::FileValue{path, value});
}

std::string ncm_folder(const std::string& interface) {
  return fmt::format("/sys/class/net/{}/cdc_ncm/", interface);
}

// The kernel allocates each transfer in one piece without waiting, which fails more often above
// this.
constexpr std::uint64_t largest_ncm_transfer = 32768;

std::uint64_t ncm_number(const undo::Journal& journal, const std::string& interface,
                         const char* name) {
  return journal.files().read_number(ncm_folder(interface) + name).value_or(0);
}

void change_ncm_size(undo::Journal& journal, const std::string& interface, const char* name,
                     std::uint64_t size) {
  // Either size resets this.
  undo::remember(journal, undo::FileValue{ncm_folder(interface) + "min_tx_pkt"});
  change_file(journal, ncm_folder(interface) + name, std::to_string(size));
}

bool is_uplink(const std::string& interface, const host::SystemFiles& files) {
  const auto index = files.read_number(fmt::format("/sys/class/net/{}/ifindex", interface));
  return index && netlink::find_interface_users(static_cast<int>(*index)).any();
}

const char* on_or_off(bool on) { return on ? "on" : "off"; }

std::vector<std::string> features_called(const std::string& name) {
  const auto& short_names = netlink::feature_groups();
  const auto found = short_names.find(name);
  return found != short_names.end() ? found->second : std::vector{name};
}

std::vector<std::string> list_queues(const host::SystemFiles& files, const std::string& interface,
                                     std::string_view kind) {
  const std::string folder = fmt::format("/sys/class/net/{}/queues/", interface);
  std::vector<std::string> queues;
  for (const auto& name : files.list(folder)) {
    if (name.starts_with(kind)) queues.push_back(folder + name);
  }
  return queues;
}

// Cores that share a clock share these folders, and all but the first find nothing to do.
std::vector<std::string> list_clock_policies(const host::SystemFiles& files) {
  std::vector<std::string> policies;
  for (const auto& core : host::list_cores(files)) {
    if (!core.governor.empty()) policies.push_back(host::clock_folder(core.cpu));
  }
  if (policies.empty()) throw Error("this machine has no frequency scaling");
  return policies;
}

void fix_policy_clock(undo::Journal& journal, const std::string& policy,
                      std::optional<std::uint64_t> khz) {
  const auto number = [&](const char* name) {
    return journal.files().read_number(policy + name).value_or(0);
  };
  const std::uint64_t lowest = number("cpuinfo_min_freq"), highest = number("cpuinfo_max_freq");
  const std::uint64_t target = khz.value_or(highest);
  if (target < lowest || target > highest) {
    throw Error(fmt::format("choose from {} to {} MHz", lowest / 1000, highest / 1000));
  }
  // Between two steps the hardware would take the lower, and the result would bear a wrong label.
  const auto steps = journal.files().read(policy + "scaling_available_frequencies").value_or("");
  const auto words = host::words_of(steps);
  if (khz && !words.empty() && std::ranges::count(words, std::to_string(target)) == 0) {
    throw Error(fmt::format("the steps are {} kHz", fmt::join(words, ", ")));
  }
  if (number("scaling_min_freq") > target) {
    change_file(journal, policy + "scaling_min_freq", std::to_string(target));
  }
  change_file(journal, policy + "scaling_max_freq", std::to_string(target));
  change_file(journal, policy + "scaling_governor", "performance");
}

}  // namespace

Outcome set(undo::Journal& journal, const undo::Setting& wanted) {
  return attempt_step(describe(wanted), [&] { undo::change(journal, wanted); });
}

Outcome move_interrupt(undo::Journal& journal, const host::InterruptLine& line, unsigned cpu) {
  return attempt_step(fmt::format("interrupt {} on CPU {}", line.number, cpu), [&] {
    if (line.stuck && line.cpu == cpu) return;
    if (line.stuck && journal.dry_run()) throw Error("it will not move on this machine");
    try {
      change_file(journal, fmt::format("/proc/irq/{}/smp_affinity_list", line.number),
                  std::to_string(cpu));
    } catch (const Error& error) {
      throw Error(fmt::format("it will not move ({})", error.what()));
    }
  });
}

Outcome pin_interrupt_thread(undo::Journal& journal, unsigned number, unsigned cpu) {
  return attempt_step(fmt::format("the thread of interrupt {} on CPU {}", number, cpu), [&] {
    if (!host::may_pin_interrupt_threads(journal.files())) throw Error("this kernel forbids it");
    const std::string thread = host::interrupt_thread(number);
    if (!host::find_kernel_thread(thread, journal.files())) {
      throw Error("it has none; add threadirqs to the kernel's command line, and reboot");
    }
    undo::change(journal, undo::ThreadCores{thread, {cpu}});
  });
}

Outcome pin_napi_thread(undo::Journal& journal, const std::string& interface, unsigned cpu) {
  return attempt_step(fmt::format("the NAPI thread of {} on CPU {}", interface, cpu), [&] {
    if (list_queues(journal.files(), interface, "rx-").size() > 1) {
      throw Error("it has several receive queues");
    }
    const std::string thread = host::napi_thread(interface);
    // A dry run has not started the thread.
    if (journal.dry_run() && !host::find_kernel_thread(thread, journal.files())) {
      return journal.record(undo::ThreadCores{thread, {}});
    }
    undo::change(journal, undo::ThreadCores{thread, {cpu}});
  });
}

std::vector<unsigned> read_rps_cpus(std::string_view option, const std::string& text) {
  const auto cpus = host::parse_whole_cpu_list(text);
  if (text != "none" && !cpus) {
    throw UsageError(
        fmt::format("for {}, give cores such as 1-3, or none, not '{}'", option, printable(text)));
  }
  return cpus.value_or(std::vector<unsigned>{});
}

Outcome set_rps(undo::Journal& journal, const std::string& interface,
                const std::vector<unsigned>& cpus) {
  const std::string where = cpus.empty() ? "off" : fmt::format("to CPU {}", fmt::join(cpus, ","));
  return attempt_step(fmt::format("RPS on {} {}", interface, where), [&] {
    const auto queues = list_queues(journal.files(), interface, "rx-");
    if (queues.empty()) throw Error("it has no receive queue");
    for (const auto& queue : queues)
      change_file(journal, queue + "/rps_cpus", host::format_cpu_mask(cpus));
  });
}

void keep_rps_off(undo::Journal& journal, const std::string& interface, unsigned cpu) {
  for (const auto& queue : list_queues(journal.files(), interface, "rx-")) {
    const std::string file = queue + "/rps_cpus";
    auto cpus = host::parse_cpu_mask(journal.files().read(file).value_or(""));
    if (std::erase(cpus, cpu) != 0 && !cpus.empty())
      change_file(journal, file, host::format_cpu_mask(cpus));
  }
}

Outcome spread_transmit_queues(undo::Journal& journal, const std::string& interface) {
  return attempt_step("XPS on " + interface, [&] {
    const auto queues = list_queues(journal.files(), interface, "tx-");
    const auto cores = host::list_cores(journal.files());
    if (queues.size() < 2) throw Error("it has one transmit queue");
    std::vector<std::vector<unsigned>> cpus(queues.size());
    for (std::size_t i = 0; !cores.empty() && i < std::max(queues.size(), cores.size()); ++i) {
      cpus[i % queues.size()].push_back(cores[i % cores.size()].cpu);
    }
    for (std::size_t i = 0; i < queues.size(); ++i) {
      change_file(journal, queues[i] + "/xps_cpus", host::format_cpu_mask(cpus[i]));
    }
  });
}

Outcome set_threaded_napi(undo::Journal& journal, const std::string& interface) {
  const std::string folder = "/sys/class/net/" + interface;
  Outcome outcome = attempt_step("threaded NAPI on for " + interface, [&] {
    // Only a write would tell a dry run. Of the USB drivers, all but these are built on usbnet.
    const std::string driver = journal.files().link_name(folder + "/device/driver");
    const bool on_usb = !host::usb_port_of_interface(interface, journal.files()).empty();
    if (journal.dry_run() &&
        (driver.empty() || (on_usb && driver != "r8152" && driver != "lan78xx"))) {
      throw Error(no_napi);
    }
    change_file(journal, folder + "/threaded", "1");
  });
  if (outcome.refusal == std::make_error_code(std::errc::operation_not_supported).message()) {
    outcome.refusal = no_napi;
  }
  return outcome;
}

std::map<std::string, std::string> read_ncm_settings(const std::string& interface,
                                                     const host::SystemFiles& files) {
  std::map<std::string, std::string> settings;
  // The drivers of modems have that folder too.
  if (files.link_name(fmt::format("/sys/class/net/{}/device/driver", interface)) != "cdc_ncm")
    return settings;
  for (const char* name : {"rx_max", "tx_max", "tx_timer_usecs"}) {
    if (const auto value = files.read(ncm_folder(interface) + name)) settings[name] = *value;
  }
  return settings;
}

Outcome set_ncm_receive_size(undo::Journal& journal, const std::string& interface,
                             bool may_interrupt_uplink) {
  const auto size =
      std::min(ncm_number(journal, interface, "dwNtbInMaxSize"), largest_ncm_transfer);
  return attempt_step(fmt::format("NCM transfers of {} bytes into {}", size, interface), [&] {
    if (ncm_number(journal, interface, "rx_max") == size) return;
    if (!may_interrupt_uplink && is_uplink(interface, journal.files())) {
      throw Error(
          "it must go down for that, and carries the default route or SSH; tune --persist sets it "
          "at the next boot or replug");
    }
    change_ncm_size(journal, interface, "rx_max", size);
  });
}

Outcome set_ncm_transmit_size(undo::Journal& journal, const std::string& interface) {
  const std::uint64_t most = ncm_number(journal, interface, "dwNtbOutMaxSize");
  // Below the device's limit, cdc_ncm would add a byte to a whole number of USB packets.
  const std::uint64_t size = most > largest_ncm_transfer ? largest_ncm_transfer - 1 : most;
  return attempt_step(fmt::format("NCM transfers of {} bytes out of {}", size, interface), [&] {
    if (ncm_number(journal, interface, "tx_max") != size)
      change_ncm_size(journal, interface, "tx_max", size);
  });
}

Outcome set_ncm_timer(undo::Journal& journal, const std::string& interface) {
  // A part-filled transfer waits three ticks. At gigabit, 150 us still gather more frames than the
  // default transfer holds. With 0, every frame would take a transfer of its own.
  constexpr unsigned microseconds = 50;
  return attempt_step(fmt::format("NCM transmit timer of {} us on {}", microseconds, interface),
                      [&] {
                        change_file(journal, ncm_folder(interface) + "tx_timer_usecs",
                                    std::to_string(microseconds));
                      });
}

Outcome set_feature(undo::Journal& journal, const std::string& interface, const std::string& name,
                    bool on) {
  return attempt_step(fmt::format("{} {} for {}", name, on_or_off(on), interface), [&] {
    bool any_active = false;
    for (const auto& each : features_called(name)) {
      const auto features = netlink::list_features(interface);
      if (!features.contains(each)) throw Error("there is no such feature");
      if (features.at(each).changeable) undo::change(journal, undo::Offload{interface, each, on});
      any_active |= netlink::list_features(interface)[each].active;
    }
    if (any_active != on) throw Error(fmt::format("its driver keeps it {}", on_or_off(!on)));
  });
}

Outcome fix_cpu_clock(undo::Journal& journal, std::optional<std::uint64_t> khz) {
  const std::string clock = khz ? fmt::format("{} MHz", *khz / 1000) : "its highest";
  return attempt_step("CPU clock fixed at " + clock, [&] {
    for (const auto& policy : list_clock_policies(journal.files()))
      fix_policy_clock(journal, policy, khz);
  });
}

Outcome set_governor(undo::Journal& journal, const std::string& name) {
  return attempt_step("CPU governor " + name, [&] {
    for (const auto& policy : list_clock_policies(journal.files())) {
      change_file(journal, policy + "scaling_governor", name);
    }
  });
}

Outcome set_fair_queue(undo::Journal& journal, const std::string& interface) {
  const std::string kind = netlink::root_qdisc(interface).value_or(netlink::QdiscStatus{}).kind;
  if (netlink::is_fair_queue(kind)) return {fmt::format("{} on {}", kind, interface), ""};
  const Outcome first = set_root_qdisc(journal, interface, "fq_codel");
  return first.applied() ? first : set_root_qdisc(journal, interface, "sfq");
}

Outcome set_root_qdisc(undo::Journal& journal, const std::string& interface,
                       const std::string& kind) {
  return attempt_step(fmt::format("{} on {}", kind, interface), [&] {
    const netlink::Qdisc qdisc{.attributes = {netlink::text_attribute(TCA_KIND, kind)}};
    undo::change(journal, undo::RootQdisc{interface, qdisc});
  });
}

Outcome shape_with_cake(undo::Journal& journal, const std::string& interface, double mbit) {
  return attempt_step(fmt::format("cake at {} Mbit/s on {}", mbit, interface), [&] {
    // A cake that is there already would keep its own rate.
    undo::change(journal, undo::RootQdisc{interface, std::nullopt});
    const auto bytes_per_second = static_cast<std::uint64_t>(mbit * 125'000);
    const netlink::Qdisc qdisc{
        .attributes = {
            netlink::text_attribute(TCA_KIND, "cake"),
            netlink::nested_attribute(
                TCA_OPTIONS, {netlink::attribute(TCA_CAKE_BASE_RATE64, bytes_per_second)})}};
    undo::change(journal, undo::RootQdisc{interface, qdisc});
  });
}

Outcome enable_forwarding(undo::Journal& journal, const std::vector<std::string>& interfaces) {
  // Not ip_forward, which would also overwrite every other interface's settings.
  return attempt_step(fmt::format("forwarding from {}", fmt::join(interfaces, " and ")), [&] {
    for (const auto& interface : interfaces) {
      change_file(journal, fmt::format("/proc/sys/net/ipv4/conf/{}/forwarding", interface), "1");
    }
  });
}

}  // namespace usbeth::tune
