// The names are a saved format: later releases must read today's snapshots.
#include "doctor/live_facts.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "drivers/families.hpp"
#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "host/interrupts.hpp"
#include "host/process.hpp"
#include "host/threads.hpp"
#include "netlink/ethtool.hpp"
#include "netlink/firewall_rules.hpp"
#include "netlink/qdisc.hpp"
#include "observe/target.hpp"
#include "usb/selection.hpp"
#include "usbeth/log.hpp"

namespace usbeth::doctor {
namespace {

const char* yes_or_no(bool yes) { return yes ? "yes" : "no"; }
bool may_open(const std::string& path) { return ::access(path.c_str(), R_OK | W_OK) == 0; }

void gather_chips(LiveFacts& live) {
  const auto devices = usb::list_devices();
  for (const auto& device : devices) {
    live[device.info.port + ".access"] = yes_or_no(may_open(device.node()));
  }
  for (const auto& adapter : usb::find_adapters(devices, drivers::families())) {
    try {
      const ChipIdentity chip = usb::identify(adapter);
      live[adapter.device.info.port + ".chip"] =
          fmt::format("{}, version {}", chip.name, chip.version);
      if (!chip.family.empty()) live[adapter.device.info.port + ".family"] = chip.family;
    } catch (const Error& error) {
      log::debug(error.what());
    }
  }
}

void gather_interface(LiveFacts& live, const observe::Target& target) {
  const auto note = [&](const char* name, const std::string& value) {
    if (!value.empty()) live[target.usb_port + "." + name] = value;
  };
  const auto modes = netlink::link_modes(target.interface);
  if (modes && netlink::is_restricted(*modes)) note("link_restricted", "yes");
  if (target.usbeth) {
    auto status = observe::ask_driver(target.interface).texts;
    note("tap", target.interface);
    note("firmware", status["adapter.firmware"]);
    note("rx_missed", status["chip.rx_missed"]);
    const std::string& replaced = status["replaces.name"];
    if (!replaced.empty() && replaced != target.interface &&
        (!netlink::rules_that_name(replaced, target.interface).empty() ||
         netlink::firewall_uses_index(status["replaces.index"]))) {
      note("rules_name", replaced);
    }
    return;
  }
  note("firmware", netlink::driver_info(target.interface).value_or(netlink::DriverInfo{}).firmware);
  if (const auto qdisc = netlink::root_qdisc(target.interface)) note("qdisc", qdisc->kind);
  const auto statistics = netlink::driver_statistics(target.interface);
  const auto pauses = netlink::pause_frames_in(statistics);
  if (pauses.received) note("rx_pause", std::to_string(*pauses.received));
  if (pauses.sent) note("tx_pause", std::to_string(*pauses.sent));
  if (statistics.contains("rx_missed"))
    note("rx_missed", std::to_string(statistics.at("rx_missed")));
}

void gather_load(LiveFacts& live) {
  const auto interrupts_before = host::read_interrupts();
  const auto before = host::read_cpu_times();
  host::pause(0.5);
  const auto after = host::read_cpu_times();
  const double seconds = std::chrono::duration<double>(after.at - before.at).count();
  for (const host::Interrupt& row : host::read_interrupts().rows) {
    const auto* earlier = row.number ? interrupts_before.find(*row.number) : nullptr;
    if (earlier == nullptr || row.usb_host().empty()) continue;
    const auto count = static_cast<double>(host::growth32(earlier->total(), row.total()));
    live[fmt::format("irq.{}.rate", row.label)] = fmt::format("{:.0f}", count / seconds);
    if (const auto thread = host::find_kernel_thread(host::interrupt_thread(*row.number))) {
      live[fmt::format("irq.{}.thread", row.label)] =
          fmt::to_string(fmt::join(host::cores_of(*thread), ","));
    }
  }
  for (const host::CpuLoad& load : host::load_between(before, after)) {
    live[fmt::format("cpu.{}.busy", load.cpu)] = std::to_string(100 * load.busy / load.total);
  }
}

}  // namespace

LiveFacts gather_live_facts() {
  LiveFacts live{{"irqbalance", yes_or_no(host::find_process("irqbalance").has_value())},
                 {"tun", yes_or_no(may_open("/dev/net/tun"))}};
  gather_load(live);
  gather_chips(live);
  for (const observe::Target& target : observe::list_adapter_targets()) {
    if (!target.usb_port.empty()) gather_interface(live, target);
  }
  return live;
}

}  // namespace usbeth::doctor
