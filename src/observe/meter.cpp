// A sample is a set of named counters, and a window takes those that both ends have. A counter
// that ran backwards belongs to a driver that started afresh, and is left out.
//
// A kernel driver's URBs come from `urbnum` in sysfs, which costs nothing. It counts submissions
// on all endpoints, and so differs from the bulk completions by the URBs in flight and by a few
// control and status transfers each second.
#include "observe/meter.hpp"

#include "host/fields.hpp"
#include "host/health.hpp"
#include "host/interrupts.hpp"
#include "host/net_counters.hpp"
#include "netlink/ethtool.hpp"
#include "netlink/qdisc.hpp"

namespace usbeth::observe {
namespace {

// These count each frame before it is coalesced, and r8152 each segment of an offloaded packet.
bool counts_wire_frames(std::string_view driver) {
  return driver == "r8152" || driver == "ax88179_178a";
}

// usbnet counts a packet for the chip to segment as one, so only the qdisc knows its frames.
bool hides_segments(const std::string& interface, const host::SystemFiles& files) {
  return files.link_name("/sys/class/net/" + interface + "/device/driver") == "ax88179_178a" &&
         netlink::list_features(interface)["tx-tcp-segmentation"].active;
}

double seconds_of(host::CpuTimes::Time time) { return std::chrono::duration<double>(time).count(); }

class CounterGrowth {
 public:
  CounterGrowth(const Sample& start, const Sample& stop) : start_(start), stop_(stop) {}

  std::optional<Count> operator()(const std::string& name) const {
    const auto before = start_.counters.find(name), after = stop_.counters.find(name);
    if (before == start_.counters.end() || after == stop_.counters.end()) return std::nullopt;
    if (after->second >= before->second) return after->second - before->second;
    // Some are kept in 32 bits. A wrap looks like a small step there, and a reset like a huge one.
    const Count wrapped = host::growth32(before->second, after->second);
    const bool narrow = name == "urbnum" || name.starts_with("qdisc_") || name == "backlog_drops";
    return narrow && wrapped >> 31 == 0 ? std::optional(wrapped) : std::nullopt;
  }

 private:
  const Sample& start_;
  const Sample& stop_;
};

std::optional<Count> interrupts_on(unsigned cpu, const Sample& start, const Sample& stop) {
  if (!start.interrupts.contains(cpu) || !stop.interrupts.contains(cpu)) return std::nullopt;
  Count total = 0;
  for (const auto& [line, count] : stop.interrupts.at(cpu)) {
    const auto before = start.interrupts.at(cpu).find(line);
    if (before != start.interrupts.at(cpu).end()) total += host::growth32(before->second, count);
  }
  return total;
}

std::vector<CpuTime> cpus_between(const Sample& start, const Sample& stop) {
  auto processes = host::process_times_between(start.threads, stop.threads);
  std::vector<CpuTime> cpus;
  for (const auto& load : host::load_between(start.cpu_times, stop.cpu_times)) {
    cpus.push_back({.cpu = load.cpu,
                    .busy_seconds = seconds_of(load.busy),
                    .total_seconds = seconds_of(load.total),
                    .controller_interrupts = interrupts_on(load.cpu, start, stop),
                    .softirq_seconds = seconds_of(load.softirq),
                    .system_seconds = seconds_of(load.system),
                    .user_seconds = seconds_of(load.user),
                    .processes = std::move(processes[load.cpu])});
    if (stop.cpu_times.times_interrupts()) cpus.back().irq_seconds = seconds_of(load.irq);
  }
  return cpus;
}

std::map<std::string, Count> drops_between(const Sample& start, const Sample& stop) {
  static const std::map<std::string, std::string> places{
      {"link.rx_dropped", "rx_interface"},
      {"link.rx_errors", "rx_errors"},
      {"link.rx_missed_errors", "rx_missed"},
      {"ethtool.rx_missed", "rx_chip_fifo"},
      {"backlog_drops", "rx_backlog"},
      {"udp_receive_overflows", "rx_udp_socket"},
      {"qdisc_drops", "tx_qdisc"},
      {"link.tx_dropped", "tx_interface"},
      {"link.tx_errors", "tx_errors"},
  };
  const CounterGrowth growth(start, stop);
  std::map<std::string, Count> drops;
  for (const auto& [name, value] : stop.counters) {
    const auto count = growth(name);
    if (!count) continue;
    if (places.contains(name)) drops[places.at(name)] = *count;
    const auto parts = host::split(name, ".");  // "usbeth.rx.drops.tap_down"
    if (parts.size() == 4 && parts[0] == "usbeth" && parts[2] == "drops") {
      drops[std::string(parts[1]) + "_usbeth_" + std::string(parts[3])] = *count;
    }
  }
  return drops;
}

}  // namespace

Meter::Meter(const std::string& interface, host::SystemFiles files)
    : files_(std::move(files)),
      target_(find_target_or_driver(interface, files_)),
      cores_(host::list_cores(files_)),
      packets_are_frames_(
          counts_wire_frames(files_.link_name("/sys/class/net/" + interface + "/device/driver"))),
      hides_segments_(hides_segments(interface, files_)),
      throttle_events_(host::read_health(files_).throttle_events) {}

Sample Meter::start() const {
  Sample sample;
  read_chip(sample);
  read_stack(sample);
  sample.threads = host::read_thread_times(false, files_);
  read_traffic(sample);
  sample.cpu_times = host::read_cpu_times(files_);
  return sample;
}

Sample Meter::stop() const {
  Sample sample{.cpu_times = host::read_cpu_times(files_)};
  read_traffic(sample);
  sample.threads = host::read_thread_times(true, files_);
  read_stack(sample);
  read_chip(sample);
  return sample;
}

Sample Meter::traffic_only() const {
  Sample sample;
  read_traffic(sample);
  return sample;
}

// Furthest from the window, because asking the chip takes time and URBs.
void Meter::read_chip(Sample& sample) const {
  const auto statistics = netlink::driver_statistics(target_.interface);
  for (const auto& [name, count] : statistics) sample.counters["ethtool." + name] = count;
  const auto pauses = netlink::pause_frames_in(statistics);
  if (pauses.received) sample.counters["rx_pause"] = *pauses.received;
  if (pauses.sent) sample.counters["tx_pause"] = *pauses.sent;
}

void Meter::read_stack(Sample& sample) const {
  const auto stack = host::read_stack_counters(files_);
  sample.counters["backlog_drops"] = stack.backlog_drops;
  sample.counters["udp_receive_overflows"] = stack.udp_receive_overflows;
  if (const auto qdisc = netlink::root_qdisc(target_.interface))
    sample.counters["qdisc_drops"] = qdisc->drops;
}

// These are divided by one another, so they are read close together.
void Meter::read_traffic(Sample& sample) const {
  sample.traffic_at = std::chrono::steady_clock::now().time_since_epoch();
  const auto qdisc = hides_segments_ ? netlink::root_qdisc(target_.interface) : std::nullopt;
  if (qdisc && qdisc->kind != "noqueue") sample.counters["qdisc_frames"] = qdisc->frames;
  for (const auto& [name, count] : host::read_interface_counters(target_.interface, files_)) {
    sample.counters["link." + name] = count;
  }
  if (target_.usbeth) {
    for (const auto& [name, count] : ask_driver(target_.interface).numbers) {
      sample.counters["usbeth." + name] = count;
    }
  } else if (!target_.usb_port.empty()) {
    const auto text = files_.read("/sys/bus/usb/devices/" + target_.usb_port + "/urbnum");
    // The kernel prints it with a sign, so the upper half of its range comes out negative.
    const auto urbs = host::number_in<std::int64_t>(text.value_or(""));
    if (urbs) sample.counters["urbnum"] = static_cast<std::uint32_t>(*urbs);
  }
  if (!target_.controller) return;
  const auto table = host::read_interrupts(files_);
  for (const auto& line : target_.controller->lines) {
    const auto* row = table.find(line.number);
    for (std::size_t column = 0; row != nullptr && column < row->counts.size(); ++column) {
      sample.interrupts[table.cpus[column]][line.number] = row->counts[column];
    }
  }
}

Window Meter::window(const Sample& start, const Sample& stop) const {
  const CounterGrowth growth(start, stop);
  const auto traffic = [&](const std::string& way) {
    const auto packets = growth("link." + way + "_packets");
    const auto own_bytes = growth("usbeth." + way + ".bytes");
    return Traffic{
        .packets = packets,
        .bytes = own_bytes ? own_bytes : growth("link." + way + "_bytes"),
        .frames = packets_are_frames_ ? packets : growth("usbeth." + way + ".frames"),
        .urbs = growth("usbeth." + way + ".urbs"),
        .pause_frames = growth(way + "_pause"),
    };
  };
  Window window{.seconds = seconds_of(stop.traffic_at - start.traffic_at),
                .tx = traffic("tx"),
                .rx = traffic("rx"),
                .urbs = growth("urbnum"),
                .drops = drops_between(start, stop),
                .recoveries = growth("usbeth.recoveries")};
  if (hides_segments_) window.tx.frames = growth("qdisc_frames");
  if (window.urbs) window.urb_source = "urbnum";
  if (window.rx.urbs) window.urb_source = "usbeth";
  window.cpus = cpus_between(start, stop);
  return window;
}

HealthSample Meter::sample_health(double at) {
  const host::Health health = host::read_health(files_);
  HealthSample sample{.at = at,
                      .celsius = health.celsius,
                      .throttled = health.throttled,
                      .under_voltage = health.under_voltage};
  if (health.throttle_events) {
    sample.throttled = sample.throttled == true || health.throttle_events != throttle_events_;
    throttle_events_ = health.throttle_events;
  }
  for (const auto& core : cores_) {
    const auto khz = host::current_khz(core.cpu, files_);
    if (khz) sample.cpu_mhz.push_back(static_cast<double>(*khz) / 1000);
  }
  if (sample.cpu_mhz.size() != cores_.size()) sample.cpu_mhz.clear();
  return sample;
}

}  // namespace usbeth::observe
