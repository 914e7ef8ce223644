#include "service/status.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/json.hpp"
#include "host/threads.hpp"

namespace usbeth::service {
namespace {

// Names such as "rx.drops.tap_down" become nested objects.
void add_counters(Json& into, const std::vector<std::pair<std::string_view, std::uint64_t>>& all) {
  for (const auto& [name, value] : all) {
    std::string pointer = "/" + std::string(name);
    std::ranges::replace(pointer, '.', '/');
    into[Json::json_pointer(pointer)] = value;
  }
}

double seconds_in(Duration time) {
  return static_cast<double>(time / std::chrono::milliseconds(1)) / 1000;
}

Json recovery_list(const engine::Snapshot& engine, TimePoint started) {
  Json list = Json::array();
  for (const engine::Incident& recovery : engine.recoveries) {
    list.push_back({{"at_s", seconds_in(recovery.began - started)},
                    {"cause", recovery.cause},
                    {"remedy", describe(recovery.remedy)},
                    {"took_s", recovery.took ? Json(seconds_in(*recovery.took)) : Json()}});
  }
  return list;
}

// Entry n counts the times from 2^n up to 2^(n+1) ns. The first and the last take the rest too.
std::array<std::uint64_t, 32> log2_counts(const Histogram& times) {
  std::array<std::uint64_t, 32> counts{};
  for (const Histogram::Bucket& bucket : times.buckets()) {
    counts.at(static_cast<std::size_t>(std::clamp(std::ilogb(bucket.low), 0, 31))) += bucket.count;
  }
  return counts;
}

Json probe_table(const engine::Probes& probes) {
  Json phases = Json::object();
  for (std::size_t i = 0; i < engine::phase_names.size(); ++i) {
    const Histogram& times = probes.times_ns(static_cast<engine::Phase>(i));
    if (times.empty()) continue;
    phases[std::string(engine::phase_names[i])] = {
        {"count", times.count()},
        {"sum_ns", static_cast<std::uint64_t>(times.sum())},
        {"max_ns", static_cast<std::uint64_t>(times.greatest())},
        {"log2_ns", log2_counts(times)}};
  }
  return {{"on", probes.on()}, {"phases", phases}};
}

}  // namespace

void handle_request(std::string_view request, bool trusted, DrivenAdapter& adapter,
                    engine::Runner& runner) {
  if (request == "stats") return;
  if (!trusted) throw Error("only root and the driver's own user may change it");
  if (request == "probes on" || request == "probes off") {
    runner.to_engine(
        [on = request == "probes on"](engine::Engine& engine) { engine.probes().set_on(on); });
  } else if (request == "probes reset") {
    runner.to_engine([](engine::Engine& engine) { engine.probes().reset(); });
  } else if (request.starts_with("fault ") && adapter.emulator() != nullptr) {
    // As lab-fault does in the lab, for tests that must first get their traffic going.
    adapter.emulator()->inject(emu::parse_fault_kind(request.substr(request.find(' ') + 1)));
  } else {
    throw Error("this driver does not know that request");
  }
}

std::string status_json(const std::string& name, const DrivenAdapter& adapter,
                        const engine::Snapshot& engine, const PortStatus& port, TimePoint started) {
  const UsbDeviceInfo& device = engine.device;
  const engine::Options& options = engine.options;
  const std::vector<unsigned> cpus = host::cores_of(::getpid());
  const LinkState& link = engine.link;
  const LinkOptions& wanted = options.chip.link;
  Json status{
      {"tap", name},
      {"pid", ::getpid()},
      {"uptime_s", seconds_in(engine.time - started)},
      {"adapter",
       {{"chip", adapter.family().name},
        {"name", adapter.identity().name},
        {"version", adapter.identity().version},
        {"firmware", options.chip.firmware ? Json(options.chip.firmware->version) : Json()},
        {"usb_id", format_usb_id(device.id)},
        {"port", device.port},
        {"usb_speed", name_of(device.speed)},
        {"emulated", device.emulated}}},
      {"settings",
       {{"cpu", cpus.size() == 1 ? Json(cpus[0]) : Json()},
        {"cpus", cpus},
        {"buffers", name_of(options.buffers.value_or(engine::BufferMode::heap))},
        {"rx_urbs", options.rx_urbs},
        {"rx_urb_size", engine.traits.rx_urb_size},
        {"tx_urbs", options.tx_urbs},
        {"tx_urb_size", engine.traits.tx_urb_size},
        {"tx_frames", options.tx_frames},
        {"checksum_offload", options.chip_checksums},
        {"rx_checksum_offload", port.tap.trusts_checksums},
        {"tso",
         options.chip_checksums && options.chip_segmentation && engine.traits.tx.segments_ipv4},
        {"gro", port.tap.coalesce},
        {"ack_thinning", port.tap.coalesce && port.tap.thin_acks},
        {"io_uring", port.tap.io_uring},
        {"napi_thread", port.napi_thread},
        {"batch_time_us", options.batch_time.count()},
        {"busy_poll", options.busy_poll},
        {"flow_control", options.chip.flow_control},
        {"speed", wanted.mbit ? Json(*wanted.mbit) : Json()},
        {"duplex", wanted.full_duplex ? Json(*wanted.full_duplex ? "full" : "half") : Json()},
        {"link_modes", modes_offered(wanted, link_modes_up_to(adapter.identity().top_mbit))},
        {"eee", wanted.eee},
        {"legacy_mode", options.chip.legacy_mode}}},
      {"link", {{"up", link.up}, {"mbit", link.mbit}, {"full_duplex", link.full_duplex}}}};
  const engine::Counters& counters = engine.counters;
  add_counters(status, named(counters));
  status["probes"] = probe_table(counters.probes);
  status["recent_recoveries"] = recovery_list(engine, started);
  if (const auto* replaced = adapter.takeover() ? adapter.takeover()->interface() : nullptr) {
    status["replaces"] = {{"name", replaced->name}, {"index", replaced->index}};
  }
  if (const auto& capture = port.capture) {
    status["capture"] = {{"written", capture->written},
                         {"filtered_out", capture->filtered_out},
                         {"output_drops", capture->output_drops}};
  }
  if (const auto* emulator = adapter.emulator()) {
    add_counters(status["emulator"], named(emulator->counters()));
  }
  return status.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace usbeth::service
