#include <fmt/format.h>
#include <net/if.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/option_types.hpp"
#include "host/cpus.hpp"
#include "host/fields.hpp"
#include "host/process.hpp"
#include "host/threads.hpp"
#include "observe/target.hpp"
#include "tune/persistence.hpp"
#include "tune/tuner.hpp"
#include "usbeth/log.hpp"
#include "usbeth/terminal.hpp"

namespace usbeth::cli {
namespace {

struct TuneArguments {
  Strings interfaces;
  Strings skipped;
  tune::TuneOptions options;
  std::string clock;
  std::optional<std::string> rps_cpus;
  std::optional<unsigned> plugged;
  bool dry_run = false;
  bool persist = false;
  bool json = false;
};

constexpr const char* tune_footer =
    R"(The steps: irq gives the controller's interrupt, or else its thread, a big core; napi turns threaded
NAPI on, and gives that thread another; rps spreads received packets over the rest; xps and qdisc (a
fair queue) set the interface; ncm gives cdc_ncm larger transfers and a shorter timer; cpu sets the
governor or the clock.
A step that is refused is reported, and the rest still run.
--persist works through udev, OpenWrt's hotplug.d, OpenRC's local.d or mdev, or prints what to add.
`usbeth restore` undoes everything, --persist included.

Examples:
  usbeth tune --dry-run
  sudo usbeth tune --persist)";

std::vector<observe::Target> choose_targets(const TuneArguments& arguments) {
  // The driver of a new TAP may not be listening yet.
  if (arguments.plugged) host::pause(0.5);
  std::vector<observe::Target> targets;
  if (arguments.interfaces.empty()) targets = observe::list_adapter_targets();
  for (const auto& name : arguments.interfaces) {
    if (!arguments.plugged || ::if_nametoindex(name.c_str()) != 0)
      targets.push_back(observe::find_target(name));
  }
  return targets;
}

tune::TuneOptions read_options(const TuneArguments& arguments) {
  tune::TuneOptions options = arguments.options;
  options.skipped.insert(arguments.skipped.begin(), arguments.skipped.end());
  if (!arguments.clock.empty()) {
    const auto mhz = host::number_in<std::uint16_t>(arguments.clock).value_or(0);
    if (mhz == 0 && arguments.clock != "max") {
      throw UsageError(
          fmt::format("--clock: give MHz or max, not '{}'", arguments.clock.substr(0, 40)));
    }
    options.khz = std::uint64_t{mhz} * 1000;
  }
  if (arguments.rps_cpus) options.rps_cpus = tune::read_rps_cpus("--rps-cpus", *arguments.rps_cpus);
  if (options.irq_cpu &&
      std::ranges::count(host::list_cores(), *options.irq_cpu, &host::Core::cpu) == 0) {
    throw UsageError(fmt::format("--irq-cpu: this machine has no CPU {}", *options.irq_cpu));
  }
  return options;
}

// The arguments with which this command is repeated.
host::Argv arguments_to_repeat(const TuneArguments& arguments) {
  host::Argv command{"tune"};
  const auto pass_on = [&](const char* option, const std::string& value) {
    if (!value.empty()) command.push_back(fmt::format("{}={}", option, value));
  };
  const tune::TuneOptions& options = arguments.options;
  for (const auto& name : arguments.interfaces) pass_on("--interface", name);
  for (const auto& name : arguments.skipped) pass_on("--skip", name);
  if (options.irq_cpu) pass_on("--irq-cpu", std::to_string(*options.irq_cpu));
  pass_on("--rps-cpus", arguments.rps_cpus.value_or(""));
  pass_on("--qdisc", options.qdisc);
  pass_on("--clock", arguments.clock);
  if (arguments.clock.empty()) pass_on("--governor", options.governor);
  return command;
}

void print_steps(const std::vector<tune::TuningStep>& steps,
                 const std::vector<tune::LineToAdd>& lines, const TuneArguments& arguments) {
  Json list = Json::array();
  for (const auto& [name, outcome, changed] : steps) {
    const char* if_changed = arguments.dry_run ? "planned" : "changed";
    const char* if_applied = changed ? if_changed : "already";
    const char* status = outcome.applied() ? if_applied : "refused";
    list.push_back({{"step", name},
                    {"what", printable(outcome.what)},
                    {"status", status},
                    {"reason", outcome.applied() ? Json() : Json(printable(outcome.refusal))}});
    if (arguments.json) continue;
    using enum terminal::Colour;
    fmt::print("{}  {}\n", terminal::paint(status, outcome.applied() ? green : yellow),
               printable(outcome.what + (outcome.applied() ? "" : ": " + outcome.refusal)));
  }
  Json to_add = Json::array();
  for (const auto& [purpose, file, line] : lines) {
    to_add.push_back(
        {{"purpose", purpose}, {"file", file.empty() ? Json() : Json(file)}, {"line", line}});
    if (arguments.json) continue;
    fmt::print("To {}, {}:\n  {}\n", purpose, file.empty() ? "run" : "add this line to " + file,
               line);
  }
  if (!arguments.json) return;
  Json all{{"dry_run", arguments.dry_run}, {"steps", list}};
  if (arguments.persist) all["to_add"] = to_add;
  fmt::print("{}", json_text(all));
}

int tune_machine(const TuneArguments& arguments) {
  const tune::TuneOptions options = read_options(arguments);
  const auto targets = choose_targets(arguments);
  const auto is_plugged = [&](const observe::Target& each) {
    return arguments.plugged == 0U || ::if_nametoindex(each.interface.c_str()) == arguments.plugged;
  };
  if (arguments.plugged && !std::ranges::any_of(targets, is_plugged)) return 0;
  if (targets.empty())
    throw Error("no USB Ethernet adapter found; plug one in, or give --interface");
  if (!arguments.dry_run && ::geteuid() != 0)
    throw Error("tuning needs root; run it with sudo, or add --dry-run");

  // One journal for every run, however many a replug causes. udev may start several at once.
  using enum undo::Journal::Mode;
  undo::Journal journal(undo::settings_journal("tune"), arguments.dry_run ? dry_run : required);
  if (!host::wait_until(30, [&] { return !journal.busy(); })) {
    throw Error("another usbeth is tuning or restoring; try again when it has ended");
  }
  // `usbeth restore` may have come in between.
  if (arguments.plugged && !tune::is_persisting()) return 0;
  tune::Persistence persistence;
  if (arguments.persist)
    persistence = tune::persist(arguments_to_repeat(arguments), arguments.dry_run);
  auto steps = tune::tune(journal, targets, options);
  journal.keep();
  if (arguments.persist) steps.push_back({"persist", persistence.outcome, true});
  print_steps(steps, persistence.to_add, arguments);
  if (host::find_process("irqbalance") && !options.skipped.contains("irq")) {
    log::warning(
        "irqbalance may move the interrupt again; run: sudo systemctl disable --now irqbalance");
  }
  return persistence.outcome.applied() ? 0 : 1;
}

}  // namespace

Action add_tune(CLI::App& app) {
  const auto arguments = std::make_shared<TuneArguments>();
  tune::TuneOptions& options = arguments->options;
  const Strings steps(tune::tuning_steps.begin(), tune::tuning_steps.end());
  app.add_option("-i,--interface,interface", arguments->interfaces,
                 "Any interfaces (default: every USB adapter's)")
      ->type_name("NAME");
  app.add_flag("-n,--dry-run", arguments->dry_run, "Say what it would change, and change nothing");
  app.add_flag("--persist", arguments->persist, "Repeat it at each boot and replug");
  app.add_option("--skip", arguments->skipped, fmt::format("Any of: {}", fmt::join(steps, ", ")))
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(one_of(steps))
      ->type_name("LIST");
  add_number(app, "--irq-cpu", options.irq_cpu, 0, 1023,
             "The interrupt's core (default: the last big one)");
  app.add_option("--rps-cpus", arguments->rps_cpus, "The cores for RPS (default: the free ones)")
      ->type_name("LIST|none");
  app.add_option("--qdisc", options.qdisc,
                 "Such as fq_codel, sfq or cake (default: a fair one stays)")
      ->check(one_of({"fq_codel", "sfq", "fq", "cake", "codel", "pfifo", "bfifo"}))
      ->type_name("KIND");
  auto* governor =
      app.add_option("--governor", options.governor, "Default: performance")
          ->check(one_of({"performance", "schedutil", "ondemand", "conservative", "powersave"}))
          ->type_name("NAME");
  app.add_option("--clock", arguments->clock, "Fix the CPU's clock")
      ->type_name("MHZ|max")
      ->excludes(governor);
  app.add_flag("--json", arguments->json, "Print JSON");
  add_number(app, "--plugged", arguments->plugged, 0, INT32_MAX,
             "For --persist: act only if the interface of this index (0: any) is one to tune");
  app.footer(tune_footer);
  return [arguments] { return tune_machine(*arguments); };
}

}  // namespace usbeth::cli
