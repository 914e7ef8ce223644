#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <memory>

#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/option_types.hpp"
#include "drivers/families.hpp"
#include "observe/target.hpp"
#include "trace/capture_file.hpp"
#include "trace/live_trace.hpp"
#include "trace/table.hpp"
#include "usb/selection.hpp"
#include "usbeth/error.hpp"
#include "usbeth/event_loop.hpp"
#include "usbeth/log.hpp"

namespace usbeth::cli {
namespace {

struct TraceArguments {
  std::optional<std::string> file;
  std::optional<std::string> interface;
  std::optional<std::string> port;
  std::string source;
  double seconds = 10;
  bool json = false;
};

std::string port_to_trace(const TraceArguments& arguments) {
  if (arguments.port) {
    if (usb::is_port_path(*arguments.port)) return *arguments.port;
    throw UsageError(fmt::format("--port takes a path such as 2-1, not '{}'", *arguments.port));
  }
  if (arguments.interface) return observe::usb_port_of(observe::find_target(*arguments.interface));
  const auto adapters = usb::find_adapters(usb::list_devices(), drivers::families());
  if (adapters.size() == 1) return adapters.front().device.info.port;
  if (adapters.empty()) {
    throw Error("there is no adapter; name another USB device with --port, or a file with --read");
  }
  throw UsageError("there are several adapters; add --interface, --tap or --port");
}

trace::Summary trace_live(const TraceArguments& arguments) {
  const std::string port = port_to_trace(arguments);
  std::vector<trace::Source> sources;
  if (arguments.source != "xhci") sources.push_back(trace::Source::usbmon);
  if (arguments.source != "usbmon") sources.push_back(trace::Source::xhci);

  const auto loop = make_event_loop();
  const auto signals =
      loop->watch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT}, [&](int) { loop->stop(); });
  trace::LiveTrace recording(port, sources);
  log::info(
      fmt::format("tracing port {} for {} s; Ctrl-C ends it sooner", port, arguments.seconds));
  const auto timer = loop->timer([&] { loop->stop(); });
  timer->start(
      std::chrono::duration_cast<Duration>(std::chrono::duration<double>(arguments.seconds)));
  loop->run();
  return recording.finish();
}

Json histogram_json(const trace::Histogram& values) {
  if (values.count() == 0) return nullptr;
  Json buckets = Json::array();
  for (const auto& [index, bucket] : values.buckets()) {
    buckets.push_back({{"low", bucket.low}, {"high", bucket.high}, {"count", bucket.count}});
  }
  return {{"count", values.count()}, {"min", values.least()},        {"p50", values.percentile(50)},
          {"mean", values.mean()},   {"p99", values.percentile(99)}, {"max", values.greatest()},
          {"histogram", buckets}};
}

Json counts_json(const trace::UrbCounts& counts, const trace::Summary& summary) {
  const auto known = [&](std::uint64_t count) { return summary.has_status ? Json(count) : Json(); };
  const auto rate = [&](std::uint64_t count) {
    if (summary.seconds <= 0) return Json();
    return Json(static_cast<double>(count) / summary.seconds);
  };
  return {{"submitted", counts.submitted},
          {"completed", counts.completed},
          {"cancelled", known(counts.cancelled)},
          {"errors", known(counts.errors)},
          {"bytes", counts.bytes},
          {"completed_per_s", rate(counts.completed)},
          {"bytes_per_s", rate(counts.bytes)},
          {"unseen_submissions", counts.unseen_submissions},
          {"unseen_completions", counts.unseen_completions}};
}

Json summary_json(const trace::Summary& summary) {
  Json endpoints = Json::array();
  for (const auto& [endpoint, each] : summary.endpoints) {
    endpoints.push_back(
        {{"bus", endpoint.bus},
         {"device", endpoint.device},
         {"endpoint", endpoint.number},
         {"direction", endpoint.in ? "in" : "out"},
         {"type", name_of(endpoint.type)},
         {"urbs", counts_json(each.counts, summary)},
         {"errors", summary.has_status ? Json(each.errors) : Json()},
         {"in_flight", {{"mean", each.mean_in_flight}, {"max", each.most_in_flight}}},
         {"size_bytes", histogram_json(each.size_bytes)},
         {"completion_us", histogram_json(each.completion_us)},
         {"spacing_us", histogram_json(each.spacing_us)}});
  }
  return {{"source", summary.source},
          {"seconds", summary.seconds},
          {"urbs", counts_json(summary.totals(), summary)},
          {"lost_events", or_null(summary.lost_events)},
          {"warnings", summary.warnings},
          {"damage", or_null(printable(summary.damage))},
          {"endpoints", endpoints}};
}

int run_trace(const TraceArguments& arguments) {
  const auto summary =
      arguments.file ? trace::read_capture(*arguments.file) : trace_live(arguments);
  fmt::print("{}", arguments.json ? json_text(summary_json(summary)) : format_table(summary));
  for (const auto& warning : summary.warnings) log::warning(warning);
  if (summary.damage.empty()) return 0;
  throw Error(fmt::format("{}: {}; the figures cover only what could be read", *arguments.file,
                          summary.damage));
}

}  // namespace

Action add_trace(CLI::App& app) {
  const auto arguments = std::make_shared<TraceArguments>();
  auto* interface = app.add_option("--interface,--tap", arguments->interface,
                                   "A kernel driver's interface or usbeth's TAP; optional with "
                                   "one adapter")
                        ->type_name("NAME");
  auto* port = app.add_option("--port", arguments->port, "Any USB device, by its port, such as 2-1")
                   ->type_name("PATH")
                   ->excludes(interface);
  auto* duration = app.add_option("--duration", arguments->seconds, "How long to trace; default 10")
                       ->check(seconds_between(0.001, 604800))
                       ->type_name("SECONDS");
  auto* source =
      app.add_option("--source", arguments->source,
                     "usbmon, or xhci for the tracepoints; default: the first that works")
          ->check(one_of({"usbmon", "xhci"}))
          ->type_name("SOURCE");
  app.add_option("--read", arguments->file, "A saved pcap, pcapng or usbmon text file, or -")
      ->type_name("FILE")
      ->excludes(interface, port, duration, source);
  app.add_flag("--json", arguments->json, "Print JSON, with histograms");
  app.footer(
      "Examples:\n  sudo usbeth trace --interface eth1 --duration 5\n"
      "  usbeth trace --read capture.pcapng --json");
  return [arguments] { return run_trace(*arguments); };
}

}  // namespace usbeth::cli
