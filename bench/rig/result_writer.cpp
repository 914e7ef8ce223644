#include "rig/result_writer.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "result/file.hpp"
#include "result/metrics.hpp"
#include "rig/options.hpp"
#include "rig/privacy.hpp"
#include "rig/setup.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

namespace fs = std::filesystem;

bool is_stream(const fs::path& path) { return fs::exists(path) && !fs::is_regular_file(path); }

void require_writable(const fs::path& path) {
  if (fs::is_directory(path))
    throw Error(printable(path.string()) + " is a folder; give --output a file's name");
  const fs::path place =
      is_stream(path) ? path : fs::weakly_canonical(fs::absolute(path)).parent_path();
  if (::access(place.c_str(), W_OK) != 0) {
    throw_errno(fmt::format("cannot save {} (choose another place with --output)",
                            printable(path.string())));
  }
}

}  // namespace

ResultWriter::ResultWriter(const Options& options) : path_(options.output) {
  const std::tm started = fmt::gmtime(std::time(nullptr));
  result_ = {.usbeth_version = options.version,
             .label = options.label,
             .started = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", started),
             .command = command_to_keep(options)};
  if (path_.empty()) path_ = fmt::format("usbeth-{:%Y%m%d-%H%M%S}.json", started);
  require_writable(path_);
  describe_machine(result_);
}

void ResultWriter::add(result::Run run) {
  remove_private_names(run);
  result_.runs.push_back(std::move(run));
  const double began = now();
  if (began < next_save_ || is_stream(path_)) return;
  try {
    save();
  } catch (const Error& error) {
    log::warning(fmt::format("{}; it will be tried again", error.what()));
  }
  // A long result on a slow card must not take the benchmark's time.
  next_save_ = now() + 20 * (now() - began);
}

void ResultWriter::save() { result::save(result_, path_); }

result::Run blank_run(const std::string& adapter, const Step& step) {
  return {.adapter = adapter,
          .driver = std::string(step.driver.name),
          .workload = step.workload,
          .sweep = step.sweep,
          .repeat = step.repeat,
          .driver_options = step.usbeth_options};
}

std::string summarise(const result::Result& result, const result::Run& run, const Load& load) {
  if (run.status != result::Status::ok)
    return fmt::format("{}: {}", result::status_name(run.status), run.reason);
  struct Figure {
    std::string_view metric, before, after;
  };
  static constexpr auto figures = std::to_array<Figure>({
      {"requests_per_s", "", " requests/s"},
      {"tx_mbit", "TX ", " Mbit/s"},
      {"rx_mbit", "RX ", " Mbit/s"},
      {"alone_mbit", "alone ", " Mbit/s"},
      {"neighbour_mb_per_s", "the neighbour ", " MB/s"},
      {"neighbour_alone_mb_per_s", "alone ", " MB/s"},
      {"instructions_per_byte", "", " instructions per byte"},
      {"instructions_per_request", "", " instructions each"},
      {"packets_per_s", "", " packets/s"},
      {"loss_pct", "", "% lost"},
      {"rtt_p50_ms", "round trip p50 ", " ms"},
      {"rtt_p99_ms", "p99 ", " ms"},
      {"traced_tx_frames_per_urb", "TX ", " frames per URB"},
      {"traced_rx_frames_per_urb", "RX ", " frames per URB"},
  });
  result::Metrics metrics = result::derive_metrics(result, run);
  if (run.requests) {
    for (const char* metric : {"tx_mbit", "rx_mbit", "instructions_per_byte"})
      metrics.erase(metric);
  }
  if (!load.tx) metrics.erase("traced_tx_frames_per_urb");
  if (!load.rx) metrics.erase("traced_rx_frames_per_urb");
  Strings parts;
  for (const auto& [metric, before, after] : figures) {
    const auto found = metrics.find(metric);
    if (found == metrics.end()) continue;
    const double value = found->second;
    const int decimals = value >= 100 || value == 0 ? 0 : 1 + static_cast<int>(value < 1);
    parts.push_back(fmt::format("{}{:.{}f}{}", before, value, decimals, after));
  }
  return parts.empty() ? "done" : fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace usbeth::rig
