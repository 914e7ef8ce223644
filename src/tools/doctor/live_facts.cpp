// The system, and half a second of its load. adapter_facts.cpp has the rest.
#include "doctor/live_facts.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "base/strings.hpp"
#include "doctor/gathering.hpp"
#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "host/interrupts.hpp"
#include "host/process.hpp"
#include "host/threads.hpp"
#include "observe/limit.hpp"
#include "observe/meter.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::doctor {
namespace {

// Recent kernels make the file read-only for an interrupt that cannot be moved.
bool is_read_only(const std::string& path) {
  struct stat file{};
  struct statvfs mount{};
  return ::stat(path.c_str(), &file) == 0 && ::statvfs(path.c_str(), &mount) == 0 &&
         ((file.st_mode & S_IWUSR) == 0 || (mount.f_flag & ST_RDONLY) != 0);
}

void gather_interrupt(const Notes& note, unsigned number, double rate) {
  note("rate", fmt::format("{:.0f}", rate));
  if (is_read_only(fmt::format("/proc/irq/{}/smp_affinity_list", number))) note("fixed", "yes");
  if (const auto thread = host::find_kernel_thread(host::interrupt_thread(number)))
    note("thread", fmt::to_string(fmt::join(host::cores_of(*thread), ",")));
}

void gather_traffic(const Notes& note, const observe::Window& window,
                    const observe::Speeds& speeds) {
  const observe::Load load = load_of(window, speeds).value_or(observe::Load{});
  Strings shares;
  for (const auto& way : load.directions) shares.push_back(fmt::format("{:.0f}", way.wire_pct));
  note("mbit", fmt::format("{:.0f}", load.mbit));
  note("wire_pct", fmt::to_string(fmt::join(shares, " ")));
}

void gather_load(LiveFacts& live, const std::vector<observe::Meter>& meters) {
  const auto read_traffic = [&] {
    std::vector<observe::Sample> samples;
    samples.reserve(meters.size());
    for (const observe::Meter& meter : meters) samples.push_back(meter.traffic_only());
    return samples;
  };
  const auto traffic_before = read_traffic();
  const auto interrupts_before = host::read_interrupts();
  const auto before = host::read_cpu_times();
  host::pause(0.5);
  const auto after = host::read_cpu_times();
  const auto interrupts_after = host::read_interrupts();
  const auto traffic_after = read_traffic();

  const double seconds = std::chrono::duration<double>(after.at - before.at).count();
  for (const host::Interrupt& row : interrupts_after.rows) {
    const auto* earlier = row.number ? interrupts_before.find(*row.number) : nullptr;
    if (earlier == nullptr || row.usb_host().empty()) continue;
    const auto count = static_cast<double>(host::growth32(earlier->total(), row.total()));
    gather_interrupt({live, fmt::format("irq.{}.", row.label)}, *row.number, count / seconds);
  }
  for (const host::CpuLoad& load : host::load_between(before, after)) {
    live[fmt::format("cpu.{}.busy", load.cpu)] = std::to_string(100 * load.busy / load.total);
  }
  for (std::size_t i = 0; i < meters.size(); ++i) {
    const observe::Target& target = meters[i].target();
    gather_traffic({live, target.usb_port + "."},
                   meters[i].window(traffic_before[i], traffic_after[i]), read_speeds(target));
  }
}

// What decides which commands work here.
void gather_system(const Notes& note) {
  const host::SystemFiles files;
  note("irqbalance", yes_or_no(host::find_process("irqbalance").has_value()));
  note("tun", files.exists("/dev/net/tun") ? yes_or_no(may_open("/dev/net/tun")) : "absent");
  note("systemd", yes_or_no(files.exists("/run/systemd/system")));
  note("irq_threads", host::may_pin_interrupt_threads() ? "pinnable" : "fixed");
  const std::string options = files.read("/proc/cmdline").value_or("");
  note("threadirqs", yes_or_no(std::ranges::count(host::words_of(options), "threadirqs") != 0));
  // Root may have no sudo, as on OpenWrt.
  if (::geteuid() == 0 && !files.exists("/usr/bin/sudo")) note("sudo", "needless");
  const std::string release = files.read("/etc/os-release").value_or("");
  note("os", "other");
  for (const auto line : host::lines_of(release)) {
    const auto words = host::split(line, "=\"'");
    if (words.size() == 2 && words[0] == "ID") note("os", std::string(words[1]));
  }
}

}  // namespace

LiveFacts gather_live_facts() {
  LiveFacts live;
  gather_system({live, ""});
  std::vector<observe::Meter> meters;
  for (const observe::Target& target : observe::list_adapter_targets()) {
    try {
      if (!target.usb_port.empty()) meters.emplace_back(target.interface);
    } catch (const Error& error) {
      log::debug(error.what());  // it has just gone
    }
  }
  gather_load(live, meters);
  gather_chips(live);
  for (const observe::Meter& meter : meters) gather_interface(live, meter.target());
  return live;
}

}  // namespace usbeth::doctor
