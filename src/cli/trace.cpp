#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <memory>

#include "cli/commands.hpp"
#include "cli/option_types.hpp"
#include "drivers/families.hpp"
#include "observe/target.hpp"
#include "trace/capture_file.hpp"
#include "trace/formats.hpp"
#include "trace/live_trace.hpp"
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
  std::optional<std::string> timeline;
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

trace::InterruptOptions interrupt_options(const TraceArguments& arguments,
                                          const std::string& port) {
  trace::InterruptOptions options;
  for (const observe::Target& target : observe::list_adapter_targets()) {
    if (target.usb_port == port) options.interface = target.interface;
  }
  if (arguments.timeline) options.timeline = {{}, std::chrono::weeks(2)};
  return options;
}

trace::Summary trace_live(const TraceArguments& arguments) {
  const std::string port = port_to_trace(arguments);
  std::vector<trace::Source> sources;
  if (arguments.source != "xhci") sources.push_back(trace::Source::usbmon);
  if (arguments.source != "usbmon" || arguments.timeline) sources.push_back(trace::Source::xhci);

  const auto loop = make_event_loop();
  const auto signals =
      loop->watch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT}, [&](int) { loop->stop(); });
  trace::LiveTrace recording(port, sources, {}, interrupt_options(arguments, port));
  std::ofstream timeline;
  const std::string unwritable = "cannot write " + printable(arguments.timeline.value_or(""));
  if (arguments.timeline) {
    if (!recording.no_tracepoints().empty()) {
      throw Error("there can be no timeline: " + recording.no_tracepoints());
    }
    timeline.open(*arguments.timeline);
    if (!timeline) throw_errno(unwritable);
  }
  recording.start();
  log::info(
      fmt::format("tracing port {} for {} s; Ctrl-C ends it sooner", port, arguments.seconds));
  const auto timer = loop->timer([&] { loop->stop(); });
  timer->start(
      std::chrono::duration_cast<Duration>(std::chrono::duration<double>(arguments.seconds)));
  loop->run();
  trace::Summary summary = recording.finish();
  if (summary.timeline) {
    write_trace_events(*summary.timeline, timeline);
    if (!timeline.flush()) summary.damage = fmt::format("{}: {}", unwritable, std::strerror(errno));
  }
  return summary;
}

int run_trace(const TraceArguments& arguments) {
  if (arguments.file && arguments.timeline) {
    throw UsageError(
        "a capture tells neither cores nor interrupts, so --timeline needs a live trace");
  }
  const auto summary =
      arguments.file ? trace::read_capture(*arguments.file) : trace_live(arguments);
  fmt::print("{}", arguments.json ? format_json(summary) : format_table(summary));
  for (const auto& warning : summary.warnings) log::warning(warning);
  if (summary.damage.empty()) return 0;
  if (!arguments.file) throw Error(summary.damage);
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
                     "Only usbmon, or only xhci, the tracepoints; default: both that work")
          ->check(one_of({"usbmon", "xhci"}))
          ->type_name("SOURCE");
  app.add_option("--read", arguments->file, "A saved pcap, pcapng or usbmon text file, or -")
      ->type_name("FILE")
      ->excludes(interface, port, duration, source);
  app.add_option("--timeline", arguments->timeline,
                 "Also write each core's events as trace-event JSON, for Perfetto")
      ->type_name("FILE");
  app.add_flag("--json", arguments->json, "Print JSON, with histograms");
  app.footer(
      "Examples:\n  sudo usbeth trace --interface eth1 --duration 5\n"
      "  sudo usbeth trace --duration 0.5 --timeline timeline.json\n"
      "  usbeth trace --read capture.pcapng --json");
  return [arguments] { return run_trace(*arguments); };
}

}  // namespace usbeth::cli
