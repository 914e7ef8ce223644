#include "cli/commands.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include "cli/driver_options.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view purpose;
  Action (*add)(CLI::App&);
};

constexpr auto commands = std::to_array<Command>({
    {"list", "Show the adapters of this machine", add_list},
    {"doctor", "Explain why an adapter is slow, and how to fix it", add_doctor},
    {"tune", "Set the machine up for its adapters, on any driver", add_tune},
    {"top", "Watch an adapter's traffic, interrupts and URBs", add_top},
    {"stats", "Show the counters of a running driver", add_stats},
    {"capture", "Write received frames to a pcap file, without a TAP", add_capture},
    {"bench", "Compare adapters and drivers under load", add_bench},
    {"search", "Find the best driver and settings for this machine", add_search},
    {"report", "Compare benchmark results, as tables and charts", add_report},
    {"trace", "Follow any driver from interrupt to URB to packet", add_trace},
    {"selftest", "Check an adapter under usbeth, item by item", add_selftest},
    {"restore", "Undo tuning, and what a killed usbeth left behind", add_restore},
    {"unit", "Drive with the options in /etc/usbeth/NAME.conf", add_unit},
});

const Command& find_command(std::string_view name) {
  const auto* found = std::ranges::find(commands, name, &Command::name);
  if (found != commands.end()) return *found;
  std::vector<std::string_view> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.push_back(command.name);
  throw UsageError(
      fmt::format("unknown command '{}'; choose from {}", name, fmt::join(names, ", ")));
}

Action add_top_level(CLI::App& app) {
  app.description("Drive a USB Ethernet adapter from user space, and measure it.");
  app.set_version_flag("--version", "usbeth " USBETH_VERSION);
  Action action = add_drive(app);
  std::string footer = "Commands (each has its own --help):\n";
  for (const Command& command : commands) {
    footer += fmt::format("  {:<10}{}\n", command.name, command.purpose);
  }
  app.footer(footer +
             "\nExamples:\n  sudo usbeth --chip r8153\n  sudo usbeth --chip r8153 --tap tap0");
  return action;
}

void add_verbose(CLI::App& app) {
  app.add_flag_callback("-v,--verbose", [] { log::set_level(log::Level::debug); }, "Log more");
}

int parse_and_act(CLI::App& app, const Action& action, const Strings& words) {
  try {
    app.parse(Strings(words.rbegin(), words.rend()));
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see {} --help", error.what(), app.get_name()));
  }
  const int status = action();
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw_errno("cannot write the result");
  return status;
}

int run_command(int argc, char** argv) {
  // Driving needs no command word, so the first argument decides whose options follow.
  const Command* command = argc > 1 && argv[1][0] != '-' ? &find_command(argv[1]) : nullptr;
  CLI::App app(command != nullptr ? std::string(command->purpose) + "." : "",
               command != nullptr ? fmt::format("usbeth {}", command->name) : "usbeth");
  add_verbose(app);
  const Action action = command != nullptr ? command->add(app) : add_top_level(app);
  if (argc <= 1) {
    fmt::print(stderr, "{}", app.help());
    return 2;
  }
  return parse_and_act(app, action, {argv + (command != nullptr ? 2 : 1), argv + argc});
}

}  // namespace

int drive_as_unit(const Strings& options) {
  CLI::App app("", "usbeth");
  add_verbose(app);
  return parse_and_act(app, add_drive(app, true), options);
}

int run(int argc, char** argv) {
  try {
    return run_command(argc, argv);
  } catch (const OptionError& error) {
    log::error(fmt::format("{}: {}", flag_of(error.option()), error.what()));
    return 2;
  } catch (const UsageError& error) {
    log::error(error.what());
    return 2;
  } catch (const std::exception& error) {
    log::error(error.what());
    return 1;
  }
}

}  // namespace usbeth::cli
