// An input that was not measured is NaN here, so it spoils every figure computed from it, as a
// division by zero does, and only finite figures are kept.
#include "result/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/fields.hpp"
#include "observe/cpu_shares.hpp"

namespace usbeth::result {
namespace {

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
constexpr double mebibyte = 1 << 20;

double real(Count count) { return static_cast<double>(count); }
double real(const std::optional<Count>& count) { return count ? real(*count) : unknown; }

// The sum of those that are known.
double plus(double a, double b) { return std::isnan(a) ? b : std::isnan(b) ? a : a + b; }

// The highest rate of payload that the link can carry.
double ceiling_mbit(const AdapterSetup* adapter, const Run& run) {
  const Workload& workload = run.workload;
  constexpr double fcs_preamble_and_gap = 24;
  constexpr double ethernet_header = 14;
  constexpr double shortest_frame = 60;
  if (adapter == nullptr) return unknown;
  const auto set = run.placement.find("mtu");
  const auto own =
      set != run.placement.end() ? host::number_in<unsigned>(set->second) : adapter->mtu;
  const double mtu = own.value_or(1500);
  const double ip_header = workload.ipv6 ? 40 : 20;
  double payload = real(workload.payload_bytes);
  double frame = payload;
  if (workload.protocol == "tcp") {
    payload = mtu - ip_header - 20;
    frame = ethernet_header + mtu;
  } else if (workload.protocol == "udp") {
    payload = std::min(payload, mtu - ip_header - 8);
    frame = ethernet_header + ip_header + 8 + payload;
  }
  return adapter->link_mbit.value_or(unknown) * payload /
         (std::max(frame, shortest_frame) + fcs_preamble_and_gap);
}

class MetricsBuilder {
 public:
  MetricsBuilder(const Result& result, const Run& run)
      : run_(run),
        counted_(result.instructions_counted),
        on_board_(!result.board.empty()),
        ceiling_mbit_(ceiling_mbit(find_adapter(result, run.adapter), run)) {}

  Metrics derive() && {
    if (run_.trace) {
      if (run_.trace->tx) add_trace("tx", *run_.trace->tx);
      if (run_.trace->rx) add_trace("rx", *run_.trace->rx);
      if (run_.trace->interrupts) add_interrupts(*run_.trace->interrupts);
      return std::move(metrics_);
    }
    if (run_.tx) add_flow("tx", *run_.tx);
    if (run_.rx) add_flow("rx", *run_.rx);
    if (run_.round_trips) add_round_trips(*run_.round_trips);
    if (run_.requests)
      set("requests_per_s", timed(real(run_.requests->answered) / run_.requests->seconds));
    if (run_.neighbour) add_neighbour(*run_.neighbour);
    if (run_.window) {
      add_cpus(*run_.window);
      add_counters(*run_.window);
    }
    for (const HealthSample& sample : run_.health) add_health(sample);
    return std::move(metrics_);
  }

 private:
  // Clocks mean nothing while instructions are counted.
  double timed(double value) const { return counted_ ? unknown : value; }

  double bytes_in(double seconds) const { return on_board_ ? bytes_within(run_, seconds) : bytes_; }

  double get(const std::string& name) const {
    const auto found = metrics_.find(name);
    return found == metrics_.end() ? unknown : found->second;
  }
  void set(const std::string& name, double value) {
    if (std::isfinite(value)) metrics_[name] = value;
  }
  void add(const std::string& name, double value) { set(name, plus(get(name), value)); }
  void raise(const std::string& name, double value) { set(name, std::fmax(get(name), value)); }
  void lower(const std::string& name, double value) { set(name, std::fmin(get(name), value)); }

  void add_flow(const std::string& way, const Flow& flow) {
    const double seconds = timed(flow.seconds > 0 ? flow.seconds : unknown);
    const double mbit = real(flow.bytes) * 8e-6 / seconds;
    bytes_ = plus(bytes_, real(flow.bytes));
    set(way + "_mbit", mbit);
    add("total_mbit", mbit);
    set(way + "_ceiling_pct", 100 * mbit / ceiling_mbit_);
    set(way + "_target_mbit", timed(flow.target_bits_per_second.value_or(unknown) / 1e6));
    set(way + "_offered_mbit", real(flow.offered_bytes) * 8e-6 / seconds);
    set(way + "_packets_per_s", real(flow.packets) / seconds);
    add("packets_per_s", real(flow.packets) / seconds);
    const double offered = real(flow.offered_packets);
    const double lost =
        flow.lost_packets ? real(flow.lost_packets) : std::max(offered - real(flow.packets), 0.0);
    set(way + "_loss_pct", 100 * lost / offered);
    raise("loss_pct", 100 * lost / offered);
    set(way + "_jitter_ms", timed(flow.jitter_ms.value_or(unknown)));
    add("retransmits", real(flow.retransmits));

    if (flow.stream_bits_per_second.size() < 2) return;
    double sum = 0;
    double squares = 0;
    for (const double rate : flow.stream_bits_per_second) {
      sum += rate;
      squares += rate * rate;
      lower(way + "_slowest_stream_mbit", timed(rate / 1e6));
      raise(way + "_fastest_stream_mbit", timed(rate / 1e6));
    }
    const double jain = sum * sum / (real(flow.stream_bits_per_second.size()) * squares);
    set(way + "_jain", jain);
    lower("jain", jain);
  }

  void add_round_trips(const RoundTrips& trips) {
    const Histogram times = round_trips_ms(trips);
    set("rtt_p50_ms", timed(times.percentile(0.5)));
    set("rtt_p99_ms", timed(times.percentile(0.99)));
    set("rtt_loss_pct", std::max(100 * (1 - real(times.count()) / real(trips.sent)), 0.0));
  }

  void add_cpus(const Window& window) {
    const std::string per_byte = counted_ ? "instructions_per_byte" : "busy_ns_per_byte";
    const auto interrupted = interrupt_cpu(window);
    for (const CpuTime& cpu : window.cpus) {
      const std::string name = fmt::format("cpu{}_", cpu.cpu);
      const double busy_pct = timed(100 * cpu.busy_seconds / cpu.total_seconds);
      const double ns_per_byte = cpu.busy_seconds * 1e9 / bytes_in(cpu.total_seconds);
      const double instructions = real(cpu.instructions) / bytes_in(cpu.total_seconds);
      const double interrupts = real(cpu.controller_interrupts);
      set(name + "busy_pct", busy_pct);
      const observe::CpuShares shares = shares_of(cpu);
      for (std::size_t i = 0; i < shares.size(); ++i) {
        set(fmt::format("{}{}_pct", name, observe::cpu_time_kinds.at(i)),
            timed(shares.at(i).value_or(unknown)));
      }
      set(name + per_byte, ns_per_byte);
      set(name + "instructions_per_byte", instructions);
      set(name + "interrupts_per_s", timed(interrupts / window.seconds));
      raise("busiest_core_pct", busy_pct);
      add(per_byte, ns_per_byte);
      add("instructions_per_byte", instructions);
      add("interrupts", interrupts);
      if (cpu.cpu == interrupted) {
        set("interrupt_core_pct", busy_pct);
        set("interrupt_core_" + per_byte, ns_per_byte);
        set("interrupt_core_instructions_per_byte", instructions);
      }
    }
    set("cores_per_gbit", get("busy_ns_per_byte") / 8);
    set("instructions_per_packet", get("instructions_per_byte") * bytes_ /
                                       plus(run_.tx ? real(run_.tx->packets) : unknown,
                                            run_.rx ? real(run_.rx->packets) : unknown));
    if (run_.requests) {
      set("instructions_per_request",
          get("instructions_per_byte") * bytes_ / real(run_.requests->answered));
    }
    set("interrupts_per_s", timed(get("interrupts") / window.seconds));
    set("interrupts_per_mib", get("interrupts") * mebibyte / bytes_in(window.seconds));
  }

  void add_counters(const Window& window) {
    double all_frames = unknown;
    for (const auto& [way, traffic] :
         {std::pair{std::string("tx"), window.tx}, {"rx", window.rx}}) {
      const double frames = real(traffic.frames ? traffic.frames : traffic.packets);
      all_frames = plus(all_frames, frames);
      add("urbs", real(traffic.urbs));
      set(way + "_frames_per_urb", frames / real(traffic.urbs));
      set(way + "_bytes_per_urb", real(traffic.bytes) / real(traffic.urbs));
      add("pause_frames", real(traffic.pause_frames));
      if (way == "tx" && !run_.rx) set("retransmits_pct", 100 * get("retransmits") / frames);
    }
    add("urbs", real(window.urbs));
    set("urbs_per_s", timed(get("urbs") / window.seconds));
    set("interrupts_per_packet", get("interrupts") / all_frames);
    for (const auto& [place, count] : window.drops) {
      set("drops_" + place, real(count));
      add("drops", real(count));
    }
    set("recoveries", real(window.recoveries));
  }

  void add_health(const HealthSample& sample) {
    raise("highest_celsius", sample.celsius.value_or(unknown));
    if (!sample.cpu_mhz.empty()) lower("lowest_mhz", std::ranges::max(sample.cpu_mhz));
    if (sample.throttled) raise("throttled", *sample.throttled ? 1 : 0);
    if (sample.under_voltage) raise("under_voltage", *sample.under_voltage ? 1 : 0);
  }

  void add_trace(const std::string& way, const EndpointTrace& endpoint) {
    const std::string name = "traced_" + way;
    add("traced_urbs_per_s", timed(real(endpoint.urbs) / run_.trace->seconds));
    // Frames are counted apart from the trace, so lost events would inflate the figure.
    if (run_.trace->lost_events.value_or(0) == 0)
      set(name + "_frames_per_urb", real(endpoint.frames) / real(endpoint.urbs));
    set(name + "_bytes_per_urb", real(endpoint.bytes) / real(endpoint.urbs));
    set(name + "_completion_p50_us", timed(endpoint.completion_us.percentile(0.5)));
    set(name + "_completion_p99_us", timed(endpoint.completion_us.percentile(0.99)));
    add("traced_errors", real(endpoint.errors));
    set("traced_lost_events", real(run_.trace->lost_events));
  }

  void add_interrupts(const InterruptTrace& trace) {
    set("traced_interrupts_per_s", timed(real(trace.count) / run_.trace->seconds));
    set("traced_urbs_per_interrupt", trace.urbs_per_interrupt.mean());
    set("traced_interrupt_time_pct",
        timed(trace.duration_ns.mean() * 1e-7 * real(trace.count) / run_.trace->seconds));
    for (const auto& [name, histogram] : {std::pair{"interrupt", &trace.duration_ns},
                                          {"interrupt_to_completion", &trace.to_completion_ns},
                                          {"completion_to_stack", &trace.completion_to_stack_ns},
                                          {"interrupt_to_stack", &trace.to_stack_ns}}) {
      set(fmt::format("traced_{}_p50_us", name), timed(histogram->percentile(0.5) / 1000));
      set(fmt::format("traced_{}_p99_us", name), timed(histogram->percentile(0.99) / 1000));
    }
    raise("traced_lost_events", real(trace.lost_events));
  }

  void add_neighbour(const Neighbour& neighbour) {
    const auto megabytes = [&](const Flow& flow) {
      return timed(real(flow.bytes) * 1e-6 / flow.seconds);
    };
    set("alone_mbit", 8 * megabytes(neighbour.traffic_alone));
    set("neighbour_alone_mb_per_s", megabytes(neighbour.alone));
    set("neighbour_mb_per_s", megabytes(neighbour.beside));
    set("neighbour_interrupts_per_s",
        timed(real(neighbour.interrupts_alone) / neighbour.alone.seconds));
  }

  const Run& run_;
  bool counted_;
  bool on_board_;
  double ceiling_mbit_;
  double bytes_ = unknown;  // delivered in both directions
  Metrics metrics_;
};

}  // namespace

Metrics derive_metrics(const Result& result, const Run& run) {
  return run.status == Status::ok ? MetricsBuilder(result, run).derive() : Metrics();
}

Histogram round_trips_ms(const RoundTrips& trips) {
  if (trips.times_ns.empty()) return Histogram::exact(trips.samples_ms);
  auto buckets = trips.times_ns.buckets();
  for (auto& bucket : buckets) bucket = {bucket.low / 1e6, bucket.high / 1e6, bucket.count};
  return Histogram(std::move(buckets));
}

double bytes_within(const Run& run, double seconds) {
  double bytes = 0;
  for (const auto* flow : {&run.tx, &run.rx}) {
    if (*flow && (*flow)->seconds > 0) bytes += real((*flow)->bytes) * seconds / (*flow)->seconds;
  }
  return bytes;
}

std::optional<unsigned> interrupt_cpu(const Window& window) {
  const auto most = std::ranges::max_element(window.cpus, {}, &CpuTime::controller_interrupts);
  if (most == window.cpus.end() || most->controller_interrupts.value_or(0) == 0) return {};
  return most->cpu;
}

std::string chip_name(const AdapterSetup& adapter) {
  const std::string silicon = adapter.chip_version.substr(0, adapter.chip_version.rfind(" ("));
  return silicon.empty() ? adapter.chip : silicon;
}

const AdapterSetup* find_adapter(const Result& result, const std::string& name) {
  const auto found = std::ranges::find(result.adapters, name, &AdapterSetup::name);
  return found == result.adapters.end() ? nullptr : &*found;
}

}  // namespace usbeth::result
