#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <memory>

#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/option_types.hpp"
#include "host/process.hpp"
#include "top/screen.hpp"
#include "top/view.hpp"
#include "usbeth/error.hpp"

namespace usbeth::cli {
namespace {

struct TopArguments {
  std::string interface;
  double interval = 1;
  std::optional<unsigned> count;
  bool json = false;
};

std::string only_adapter() {
  const auto names = observe::list_adapter_names();
  if (names.size() == 1) return names.front();
  if (names.empty())
    throw Error("no USB Ethernet adapter found; plug one in, or name an interface");
  throw UsageError(
      fmt::format("name one of the adapters: usbeth top {}", fmt::join(names, ", or ")));
}

std::string reading_as_json(const top::Reading& reading) {
  const auto traffic = [&](const observe::Traffic& way) {
    return Json{{"bytes", or_null(way.bytes)},
                {"packets", or_null(way.packets)},
                {"frames", or_null(way.frames)},
                {"urbs", or_null(way.urbs)}};
  };
  const auto whole = [](std::optional<double> mbit) {
    return mbit ? Json(std::lround(*mbit)) : Json();
  };
  Json cpus = Json::array();
  for (const auto& cpu : reading.window.cpus) {
    cpus.push_back({{"cpu", cpu.cpu},
                    {"busy_seconds", cpu.busy_seconds},
                    {"controller_interrupts", or_null(cpu.controller_interrupts)},
                    {"irq_seconds", or_null(cpu.irq_seconds)},
                    {"softirq_seconds", or_null(cpu.softirq_seconds)},
                    {"system_seconds", or_null(cpu.system_seconds)},
                    {"user_seconds", or_null(cpu.user_seconds)},
                    {"processes", cpu.processes}});
  }
  const Json line{{"interface", reading.interface},
                  {"driver", or_null(reading.driver)},
                  {"seconds", reading.window.seconds},
                  {"rx", traffic(reading.window.rx)},
                  {"tx", traffic(reading.window.tx)},
                  {"urbs", or_null(reading.urbs())},
                  {"drops", reading.window.drops},
                  {"cpus", cpus},
                  {"link_mbit", whole(reading.speeds.link_mbit)},
                  {"usb_mbit", whole(reading.speeds.usb_mbit)},
                  {"limit", or_null(std::string(reading.limit.kind))}};
  return json_text(line, -1);
}

void watch_interface(const TopArguments& arguments) {
  top::Sampler sampler(arguments.interface.empty() ? only_adapter() : arguments.interface);
  host::hold_stop_signals();
  const bool on_terminal = !arguments.json && ::isatty(STDOUT_FILENO) != 0;
  if (on_terminal && top::show_on_screen(sampler, arguments.interval, arguments.count)) return;

  std::signal(SIGPIPE, SIG_DFL);  // a reader that has seen enough ends it quietly
  if (!arguments.json) fmt::print("{}", top::plain_heading());
  for (unsigned taken = 0; taken != arguments.count && std::fflush(stdout) == 0; ++taken) {
    host::pause(arguments.interval);
    const top::Reading reading = sampler.next();
    fmt::print("{}", arguments.json ? reading_as_json(reading) : top::plain_line(reading));
  }
}

}  // namespace

Action add_top(CLI::App& app) {
  const auto arguments = std::make_shared<TopArguments>();
  app.add_option("-i,--interface,--tap,interface", arguments->interface,
                 "On any driver; optional with one adapter")
      ->type_name("NAME");
  app.add_option("--interval", arguments->interval, "Seconds between readings (default 1)")
      ->check(seconds_between(0.1, 3600))
      ->type_name("S");
  add_number(app, "--count", arguments->count, 1, 1'000'000'000, "Stop after so many readings");
  app.add_flag("--json", arguments->json, "Print a line of JSON for each reading");
  app.footer(
      "On a terminal it fills the screen, and q quits. Piped, it prints a line for each "
      "reading.\n\n"
      "Example:\n  usbeth top eth1");
  return [arguments] {
    try {
      watch_interface(*arguments);
    } catch (const host::Interrupted&) {
      return 0;
    }
    return 0;
  };
}

}  // namespace usbeth::cli
