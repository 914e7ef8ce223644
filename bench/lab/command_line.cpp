#include "lab/command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "usbeth/error.hpp"

namespace usbeth::lab {
namespace {

constexpr std::size_t most_shares = 8;
constexpr unsigned longest_timeout = 604800;

constexpr const char* run_footer =
    R"(COMMAND runs as root, in this folder, with the host's files read-only. The adapter is eth0,
198.18.0.1; the far end, 198.18.0.2, serves iperf3 on ports 5201 and 5202. In the guest:
  far COMMAND...               runs a program at the far end (far1: that of eth1)
  lab-cable down|up [SPEED]    pulls or plugs the cable
  lab-fault KIND               injects a fault at once
  lab-replug VARIANT...        swaps the adapter for another
  lab-emulator                 prints the emulators' counters as JSON
  lab-board [fixed|full]       on a board: sets its speed, or prints its instruction counts

Examples:
  usbeth-lab run --chip r8153 -- iperf3 -c 198.18.0.2
  usbeth-lab run --board pi4 --chip r8153 -- iperf3 -c 198.18.0.2 -t 1)";

constexpr const char* bench_footer =
    R"(Every other option goes to usbeth bench; see its --help. Each adapter is given its far end's
servers and prefix, and with two, each routes to the other's far end. The neighbour workloads get
a --disk to read.

Example:
  usbeth-lab bench --board pi4 --chip ax88179 --chip r8153 --preset quick --output result.json)";

// With two adapters a variant goes to each one that it fits, and must fit at least one.
std::vector<emu::Options> make_adapters(const std::vector<std::string>& chips,
                                        const emu::Options& common) {
  if (chips.size() > networks.size()) {
    throw UsageError(fmt::format("the lab takes at most {} adapters", networks.size()));
  }
  std::vector<emu::Options> adapters(std::max<std::size_t>(chips.size(), 1), common);
  if (chips.empty() && common.variants.empty()) {
    throw UsageError("say which adapter to plug in: --chip r8156, --chip r8153 or --chip ax88179");
  }
  for (unsigned i = 0; i < chips.size(); ++i) {
    adapters[i].chip = chips[i];
    adapters[i].index = i;
    adapters[i].variants.clear();
    emu::validate(adapters[i]);
  }
  if (chips.empty()) emu::validate(adapters.front());
  for (const auto& variant : common.variants) {
    std::size_t refusals = 0;
    for (std::size_t i = 0; i < chips.size(); ++i) {
      adapters[i].variants.push_back(variant);
      try {
        emu::validate(adapters[i]);
      } catch (const UsageError&) {
        if (++refusals == chips.size()) throw;
        adapters[i].variants.pop_back();
      }
    }
  }
  return adapters;
}

std::vector<std::filesystem::path> resolve_shares(const std::vector<std::string>& folders) {
  if (folders.size() > most_shares) {
    throw UsageError(fmt::format("--share takes at most {} folders", most_shares));
  }
  std::vector<std::filesystem::path> shares;
  for (const auto& folder : folders) {
    shares.push_back(std::filesystem::canonical(folder));
    if (shares.back() == "/") throw UsageError("--share cannot take /: name a folder in it");
  }
  std::ranges::sort(shares);  // a folder is mounted before those in it
  return shares;
}

}  // namespace

std::optional<RunOptions> parse_command_line(const std::vector<std::string>& arguments) {
  RunOptions options;
  emu::Options adapter;
  std::vector<std::string> chips;
  std::vector<std::string> shares;
  std::vector<std::string> faults;
  std::string usb = "super";
  auto timeout = static_cast<unsigned>(options.timeout.count());
  unsigned wire_rate = 0;
  std::optional<unsigned> cpus;
  std::optional<std::string> board;
  std::optional<unsigned> board_mhz;

  CLI::App app("A virtual machine with emulated USB Ethernet adapters", "usbeth-lab");
  app.set_version_flag("--version", "usbeth-lab " USBETH_LAB_VERSION);
  app.require_subcommand(1);
  app.add_subcommand("run", "Boot the guest and run the COMMAND that follows --")
      ->footer(run_footer);
  app.add_subcommand("bench", "Boot the guest and run usbeth bench in it")->footer(bench_footer);
  // The two share their options.
  options.bench = !arguments.empty() && arguments.front() == "bench";
  CLI::App& run = *app.get_subcommand(options.bench ? "bench" : "run");
  if (options.bench) {
    run.allow_extras();
    run.add_option("-o,--output", options.bench_output,
                   "The result (default: usbeth-DATE-TIME.json)")
        ->type_name("FILE");
    timeout = longest_timeout;
  }
  const auto repeatable = [&](const char* name, auto& values, const std::string& help) {
    return run.add_option(name, values, help)->allow_extra_args(false);
  };
  repeatable("--chip", chips, "r8156, r8153 or ax88179; again for a second adapter")
      ->type_name("CHIP");
  repeatable("--variant", adapter.variants, "Any of: " + emu::variant_names())->type_name("NAME");
  run.add_option("--kernel", options.kernel, "The guest's Linux (default 6.12)")
      ->check(CLI::IsMember({"6.1", "6.12"}));
  repeatable("--kernel-option", options.kernel_options, "For its command line, such as threadirqs")
      ->type_name("WORD");
  run.add_option("--cpus", cpus, "The guest's cores (default 1, or all of the board's)")
      ->check(CLI::Range(1, 16));
  run.add_option("--usb", usb, "The port's speed: super (default) or high")->type_name("SPEED");
  run.add_flag("--disk", options.disk, "Plug a USB disk, /dev/sda, into the same controller");
  run.add_option("--link-speed", adapter.link_speed,
                 "The far end's best: 10, 100, 1000 or 2500 (default)")
      ->type_name("MBIT");
  const auto* paced =
      run.add_option("--wire-rate", wire_rate, "0 is unpaced (default: the link's speed)")
          ->type_name("MBIT");
  run.add_flag("--timer-restarts", adapter.rx_timer_restarts,
               "Restart the chip's receive timer with each frame");
  run.add_option_function<std::string>(
         "--generate", [&](const auto& text) { adapter.generate = emu::parse_burst(text); },
         "The far end sends these frames back to back, once the chip is promiscuous")
      ->type_name("COUNT[xBYTES]");
  repeatable("--fault", faults, "Timed from COMMAND's start. KIND: " + emu::fault_names())
      ->type_name("KIND@SECONDS");
  auto* counted = run.add_flag("--count-instructions", options.count_instructions,
                               "Make each instruction take one nanosecond of the guest's time");
  auto* serial = run.add_flag("--serial-cpus", options.serial_cpus,
                              "The cores take turns: safer for tests, useless for measuring");
  auto* kvm = run.add_flag("--kvm", options.kvm, "Use KVM in place of software emulation")
                  ->excludes(counted, serial);
  auto* on_board = run.add_option("--board", board,
                                  fmt::format("A model of an arm64 board, of fixed speed: {}",
                                              fmt::join(board_names(), " or ")))
                       ->type_name("NAME")
                       ->excludes(counted, serial, kvm);
  run.add_option("--board-mhz", board_mhz, "The clock of its fastest cores")
      ->check(CLI::Range(100, 10000))
      ->needs(on_board);
  run.add_option("--profile", options.profile_file,
                 "Save its instructions per byte, by function and core")
      ->type_name("FILE")
      ->needs(on_board);
  run.add_option("--timeout", timeout,
                 fmt::format("Fail after this many seconds (default {})", timeout))
      ->check(CLI::Range(1U, longest_timeout));
  repeatable("--share", shares, "Let the guest write to this folder")
      ->check(CLI::ExistingDirectory);
  run.add_option("--console", options.console_file, "Save the guest's console")->type_name("FILE");
  run.add_flag("--log-registers", options.log_registers,
               "Add the drivers' register writes to lab-emulator's output");

  // COMMAND stays away from the parser, which would read brackets and commas in it as lists.
  const auto separator = std::ranges::find(arguments, "--");
  if (separator != arguments.end()) options.command.assign(separator + 1, arguments.end());
  try {
    app.parse(std::vector<std::string>(std::make_reverse_iterator(separator), arguments.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (options.bench)
      throw UsageError(fmt::format("{}; see usbeth-lab bench --help", error.what()));
    throw UsageError(fmt::format("{} (usage: usbeth-lab run --chip CHIP [OPTION...] -- COMMAND...)",
                                 error.what()));
  }

  adapter.usb = emu::parse_usb_speed(usb);
  if (paced->count() > 0) adapter.wire_rate = wire_rate;
  options.cpus = cpus.value_or(1);
  if (board) {
    options.board = make_board_model(*board, board_mhz, cpus);
    options.cpus = static_cast<unsigned>(options.board->cores.size());
    adapter.holds_far_end = true;
  }
  options.adapters = make_adapters(chips, adapter);
  for (const auto& fault : faults) options.faults.push_back(emu::parse_fault(fault));
  options.shares = resolve_shares(shares);
  options.timeout = std::chrono::seconds(timeout);
  if (options.bench) {
    const auto passed_on = run.remaining();
    options.command.insert(options.command.begin(), passed_on.begin(), passed_on.end());
  } else if (options.command.empty()) {
    throw UsageError("give a command to run in the guest, after --");
  }
  if (options.count_instructions && options.cpus > 1) {
    throw UsageError("--count-instructions needs --cpus 1, as cores would share one clock");
  }
  return options;
}

}  // namespace usbeth::lab
