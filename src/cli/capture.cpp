#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/driver_options.hpp"
#include "cli/option_types.hpp"
#include "service/capturing.hpp"
#include "usbeth/log.hpp"

namespace usbeth::cli {
namespace {

struct CaptureArguments {
  DriverOptions driver;
  service::CaptureRequest request;
  std::string format;
  std::optional<unsigned> seconds;
  bool flow_control = false;
  bool quiet = false;
  bool json = false;
};

std::string losses_in(const capture::Totals& totals) {
  const capture::AdapterLosses& lost = totals.adapter;
  std::string text = fmt::format(
      "{} by the output, {} damaged, {} in the chip", totals.output_drops, lost.bad_frames,
      lost.chip_drops ? std::to_string(*lost.chip_drops) : "an unknown number");
  if (lost.rejected > 0U)
    text += fmt::format(", {} that it rejected as too long or damaged", *lost.rejected);
  if (lost.gaps != 0) {
    text +=
        fmt::format(", and an unknown number in {} {}", lost.gaps, lost.gaps == 1 ? "gap" : "gaps");
  }
  return text;
}

void show_progress(const capture::Totals& totals, double rate) {
  const bool terminal = ::isatty(STDERR_FILENO) != 0;
  fmt::print(stderr, "{}{:.0f} frames/s, {} received; lost: {}{}", terminal ? "\x1b[K" : "", rate,
             totals.received, losses_in(totals), terminal ? "\r" : "\n");
}

// On standard error if the capture itself is on standard output.
void print_totals(const CaptureArguments& arguments, const capture::Totals& totals) {
  if (::isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\x1b[K");
  std::FILE* to = arguments.request.output == "-" ? stderr : stdout;
  const capture::AdapterLosses& lost = totals.adapter;
  if (arguments.json) {
    const Json drops{{"output", totals.output_drops},
                     {"bad_frame", lost.bad_frames},
                     {"chip", or_null(lost.chip_drops)},
                     {"rejected", or_null(lost.rejected)}};
    fmt::print(to, "{}",
               json_text({{"received", totals.received},
                          {"filtered_out", totals.filtered_out},
                          {"written", totals.written},
                          {"drops", drops},
                          {"gaps", lost.gaps},
                          {"longest_frame", lost.longest_frame}},
                         -1));
  } else {
    fmt::print(to,
               "{} frames written, of {} received; {} filtered out\nlost: {}\n"
               "frames of more than {} bytes could not be captured\n",
               totals.written, totals.received, totals.filtered_out, losses_in(totals),
               lost.longest_frame);
  }
}

int capture_frames(CaptureArguments arguments) {
  service::CaptureRequest& request = arguments.request;
  if (arguments.format == "pcapng" ||
      (arguments.format.empty() && request.output.ends_with(".pcapng"))) {
    request.options.format = capture::Format::pcapng;
  }
  if (arguments.seconds) request.time = std::chrono::seconds(*arguments.seconds);
  if (!arguments.quiet) request.progress = show_progress;
  service::Config config = arguments.driver.finish();
  // PAUSE would hold up the mirrored switch, and move the losses to where they cannot be counted.
  // The emulator's generator is no switch, and loses nothing by waiting.
  const bool generated = config.emulation && config.emulation->options.generate;
  config.engine.chip.flow_control &= arguments.flow_control || generated;
  const service::CaptureResult result = service::run_capture(config, request);
  print_totals(arguments, result.totals);
  if (result.failure) std::rethrow_exception(result.failure);
  // It is no failure if the reader closed the pipe, or a second signal dropped the rest.
  if (result.output_error != 0 && result.output_error != EPIPE &&
      result.output_error != ECANCELED) {
    throw Error(fmt::format("cannot write {}: {}", printable(request.output),
                            std::generic_category().message(result.output_error)));
  }
  return 0;
}

}  // namespace

Action add_capture(CLI::App& app) {
  const auto arguments = std::make_shared<CaptureArguments>();
  service::CaptureRequest& request = arguments->request;
  app.add_option("-w,--output", request.output, "A file or named pipe; - is standard output")
      ->type_name("FILE")
      ->required();
  app.add_option("--format", arguments->format, "pcap or pcapng (default: by the file's name)")
      ->check(one_of({"pcap", "pcapng"}))
      ->type_name("F");
  app.add_option("--filter", request.filter, "In tcpdump's language")->type_name("EXPRESSION");
  add_number(app, "--snap-length", request.options.snap_length, 14, 65535,
             "The most bytes kept of a frame");
  add_number(app, "--count", request.options.count, 1, UINT64_MAX, "Stop after so many frames");
  add_number(app, "--seconds", arguments->seconds, 1, 31'536'000, "Stop so long after carrier");
  add_number(app, "--mtu", request.mtu, 1500, 12266,
             "Leave out longer frames (default: the chip's largest)");
  add_switch_off(app, "--no-promiscuous", request.promiscuous, "Only frames for the adapter");
  app.add_flag("-q,--quiet", arguments->quiet, "Show no live rate");
  app.add_flag("--json", arguments->json, "Print the totals as JSON");

  // About 25 ms of the shortest frames at gigabit. Nothing is sent.
  arguments->driver.config.engine.rx_urbs = 128;
  arguments->driver.config.engine.tx_urbs = 1;
  arguments->driver.add_adapter(app);
  app.add_flag("--flow-control", arguments->flow_control,
               "Send PAUSE rather than lose frames in the chip")
      ->excludes("--no-flow-control");
  arguments->driver.add_receive_tuning(app);
  arguments->driver.add_emulation(app);
  app.footer("Example:\n  sudo usbeth capture --chip r8153 --filter 'udp port 53' -w dns.pcapng");
  return [arguments] { return capture_frames(*arguments); };
}

}  // namespace usbeth::cli
