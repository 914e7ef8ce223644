// The names follow node_exporter's for interfaces, and so does the label `device`.
#include "cli/prometheus.hpp"

#include <fmt/core.h>

#include <array>

namespace usbeth::cli {
namespace {

struct Metric {
  std::string_view name;  // a counter's ends in _total
  const char* key;        // a JSON pointer into the status
  const char* help;
  const char* label = nullptr;  // if the key holds several counters, for their names
  unsigned factor = 1;          // to the base unit
};

// clang-format off
constexpr auto exported_metrics = std::to_array<Metric>({
    {"uptime_seconds", "/uptime_s", "Time since the driver started."},
    {"link_up", "/link/up", "Whether the adapter has a link."},
    {"link_speed_bytes_per_second", "/link/mbit", "The link's speed.", nullptr, 125'000},
    {"link_full_duplex", "/link/full_duplex", "Whether the link is full duplex."},
    {"link_changes_total", "/link/changes", "Changes of the link's state."},
    {"link_report_overflows_total", "/link/report_overflows", "The chip's reports of the link that overflowed."},
    {"receive_frames_total", "/rx/frames", "Wire frames that the adapter delivered."},
    {"receive_bytes_total", "/rx/bytes", "Bytes in those frames, without the FCS."},
    {"receive_urbs_total", "/rx/urbs", "USB transfers received."},
    {"receive_packets_total", "/rx/packets", "Packets handed to the network stack, after coalescing."},
    {"receive_thinned_acks_total", "/rx/acks_thinned", "Redundant acknowledgements that were left out."},
    {"receive_malformed_urbs_total", "/rx/malformed_urbs", "USB transfers that could not be parsed."},
    {"receive_restarts_total", "/rx/restarts", "Restarts of the receiver on suspicion of a hang."},
    {"receive_drops_total", "/rx/drops", "Received frames that were dropped.", "reason"},
    {"transmit_frames_total", "/tx/frames", "Wire frames that the adapter accepted."},
    {"transmit_bytes_total", "/tx/bytes", "Bytes in those frames, without the FCS."},
    {"transmit_urbs_total", "/tx/urbs", "USB transfers sent."},
    {"transmit_records_total", "/tx/records", "Frames, or large TCP frames to segment, packed into USB transfers."},
    {"transmit_packets_total", "/tx/packets", "Packets taken from the network stack, before segmentation."},
    {"transmit_queued_frames", "/tx/queued", "Frames in the send queue now."},
    {"transmit_ecn_marks_total", "/tx/ecn_marks", "Packets marked for congestion."},
    {"transmit_drops_total", "/tx/drops", "Frames to send that were dropped.", "reason"},
    {"usb_errors_total", "/usb_errors", "USB transfers that failed.", "kind"},
    {"recoveries_total", "/recoveries", "Faults of the adapter that needed a recovery."},
    {"chip_receive_frames_total", "/chip/rx_frames", "Frames received, as the chip counts them."},
    {"chip_receive_missed_total", "/chip/rx_missed", "Frames lost because the chip's FIFO was full."},
    {"chip_receive_errors_total", "/chip/rx_errors", "Receive errors that the chip counted."},
    {"chip_transmit_frames_total", "/chip/tx_frames", "Frames sent, as the chip counts them."},
    {"chip_transmit_errors_total", "/chip/tx_errors", "Transmit errors that the chip counted."},
    {"chip_collisions_total", "/chip/collisions", "Collisions that the chip counted."},
    {"capture_written_frames_total", "/capture/written", "Frames written to the capture."},
    {"capture_filtered_frames_total", "/capture/filtered_out", "Frames that the capture's filter left out."},
    {"capture_drops_total", "/capture/output_drops", "Frames lost because the capture's output was too slow."},
});
// clang-format on

std::string label_pair(std::string_view name, const Json& value) {
  std::string escaped;
  for (const char c : value.is_string() ? value.get<std::string>() : value.dump()) {
    if (c == '\\' || c == '"' || c == '\n') escaped += '\\';
    escaped += c == '\n' ? 'n' : c;
  }
  return fmt::format("{}=\"{}\"", name, escaped);
}

std::string sample_value(const Json& value, unsigned factor) {
  if (value.is_boolean()) return value == true ? "1" : "0";
  return value.is_number_unsigned() ? std::to_string(value.get<std::uint64_t>() * factor)
                                    : value.dump();
}

std::string samples_of(const Metric& metric, const Json& status) {
  const Json::json_pointer key(metric.key);
  if (!status.contains(key)) return "";
  const auto sample = [&](const std::string& more_labels, const Json& value) {
    return fmt::format("usbeth_{}{{{}{}}} {}\n", metric.name,
                       label_pair("device", status.at("tap")), more_labels,
                       sample_value(value, metric.factor));
  };
  if (metric.label == nullptr) return sample("", status.at(key));
  std::string samples;
  for (const auto& [name, value] : status.at(key).items())
    samples += sample("," + label_pair(metric.label, name), value);
  return samples;
}

std::string adapter_sample(const Json& status) {
  std::string labels = label_pair("device", status.at("tap"));
  for (const auto& [name, value] : status.at("adapter").items()) {
    if (!value.is_null()) labels += "," + label_pair(name, value);
  }
  return fmt::format("usbeth_adapter_info{{{}}} 1\n", labels);
}

std::string with_heading(std::string_view name, const char* help, const std::string& samples) {
  if (samples.empty()) return "";
  return fmt::format("# HELP usbeth_{0} {1}\n# TYPE usbeth_{0} {2}\n{3}", name, help,
                     name.ends_with("_total") ? "counter" : "gauge", samples);
}

}  // namespace

// The format wants all samples of a metric together.
std::string prometheus_text(const std::vector<Json>& statuses) {
  std::string adapters;
  for (const Json& status : statuses) adapters += adapter_sample(status);
  std::string text = with_heading("adapter_info", "The adapter, in the labels.", adapters);
  for (const Metric& metric : exported_metrics) {
    std::string samples;
    for (const Json& status : statuses) samples += samples_of(metric, status);
    text += with_heading(metric.name, metric.help, samples);
  }
  return text;
}

}  // namespace usbeth::cli
