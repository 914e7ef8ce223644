#include <fmt/format.h>

#include <memory>
#include <set>

#include "base/wrap.hpp"
#include "board/control_page.hpp"
#include "cli/commands.hpp"
#include "cli/option_types.hpp"
#include "host/system_files.hpp"
#include "report/report.hpp"
#include "rig/rig.hpp"
#include "rig/text.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::cli {
namespace {

struct BenchArguments {
  rig::Options options;
  std::string output;
  bool dry_run = false;
  bool json = false;
};

constexpr const char* bench_footer =
    R"(The far end runs `iperf3 -s`, and for duplex also `iperf3 -s -p 5202`. The options under "Far end"
take ADAPTER=VALUE to give each adapter its own. A NAME for --set and --sweep is streams, payload,
mbit, pps, iperf-cpu, irq-cpu, rps-cpus, clock (MHz or max), or any option of the driver, such as
rx-urbs.

Examples:
  sudo usbeth bench --server 192.168.1.10
  sudo usbeth bench --server 192.168.1.10 --workload tcp-rx --driver usbeth --sweep cpu=0,1,2)";

CLI::Option* add_repeatable(CLI::App& app, const std::string& name, Strings& values,
                            const std::string& type, const std::string& help) {
  return app.add_option(name, values, help)->allow_extra_args(false)->type_name(type);
}

// In lines that suit the column of the help.
std::string choices(const Strings& names) {
  return fmt::to_string(fmt::join(wrap(fmt::to_string(fmt::join(names, ", ")), 66), "\n"));
}

void add_what_to_run(CLI::App& app, rig::Options& options) {
  app.option_defaults()->group("What to run");
  add_repeatable(app, "--adapter", options.adapters, "LIST",
                 "Interfaces, chips or USB ports (default: every adapter)")
      ->delimiter(',');
  app.add_option("--preset", options.preset, choices(rig::names_of(rig::presets())))
      ->check(one_of(rig::names_of(rig::presets())))
      ->type_name("NAME");
  add_repeatable(app, "--driver", options.drivers, "LIST",
                 "all, or any of:\n" + choices(rig::names_of(rig::drivers())))
      ->delimiter(',');
  add_repeatable(app, "--workload", options.workloads, "LIST",
                 "all, or any of:\n" + choices(rig::names_of(rig::workloads())))
      ->delimiter(',');
  add_number(app, "--repeats", options.repeats, 1, 1000, "Runs of each (default 3)");
  app.add_option("--seconds", options.seconds, "The measured window (default 3.5)")
      ->check(seconds_between(0.1, 86000))
      ->type_name("S");
  app.add_option("--warm-up", options.warm_up, "Traffic before the window (default 1)")
      ->check(seconds_between(0, 60))
      ->type_name("S");
  add_repeatable(app, "--set", options.settings, "NAME=V", "Fix a setting; repeatable");
  add_repeatable(app, "--sweep", options.sweeps, "NAME=V1,V2", "Run at each value; repeatable");
  auto* zero_copy = app.add_flag("--zero-copy", options.zero_copy, "Send TCP with iperf3 -Z");
  app.add_flag("--no-zero-copy", options.no_zero_copy, "Send TCP without -Z, whatever the preset")
      ->excludes(zero_copy);
  app.add_flag_callback(
      "--no-trace", [&options] { options.trace = false; },
      "Leave out the extra runs that trace URBs");
  app.add_flag("--uplink", options.uplink, "Let usbeth take the default route's or SSH's adapter");
  app.add_flag("--force", options.force, "As --uplink, and even if settings would be lost");
}

void add_far_end(CLI::App& app, rig::Options& options) {
  app.option_defaults()->group("Far end");
  add_repeatable(app, "--server", options.servers, "HOST", "Where iperf3 serves");
  add_repeatable(app, "--server6", options.servers6, "HOST", "Its IPv6 address");
  add_repeatable(app, "--address", options.addresses, "IP/LEN",
                 "Give the adapter this address meanwhile");
  add_repeatable(app, "--far", options.far_prefixes, "PREFIX",
                 "Runs a program there, such as 'ssh root@pc'");
  add_repeatable(app, "--route-to", options.route_targets, "HOST",
                 "For routing: a server on another interface");
}

// The driver's own parser judges its options, before any time is spent.
void check_driver_options(const rig::Plan& plan) {
  std::set<rig::Argv> seen;
  for (const rig::Step& step : plan) {
    if (!seen.insert(step.usbeth_options).second) continue;
    rig::Argv words(step.usbeth_options.rbegin(), step.usbeth_options.rend());
    append(words, {"--tap=eth0", "--port=1-1"});
    CLI::App driver;
    const Action keeps_its_values = add_drive(driver);
    try {
      driver.parse(words);
    } catch (const CLI::ParseError& error) {
      throw UsageError(
          fmt::format("usbeth does not take {} ({}); for the names that --set and --sweep know, "
                      "see usbeth bench --help",
                      printable(rig::join_quoted(step.usbeth_options)), error.what()));
    }
  }
}

int bench(BenchArguments& arguments) {
  rig::Options& options = arguments.options;
  options.on_board |= host::SystemFiles().exists(board::control_page_path);
  const rig::Plan plan = rig::make_plan(options);
  check_driver_options(plan);
  if (arguments.dry_run) {
    for (const rig::Step& step : plan) fmt::print("{}\n", describe(step));
    fmt::print("{} runs, about {} for each adapter\n", plan.size(),
               rig::describe_seconds(rig::estimate_seconds(plan)));
    return 0;
  }
  if (options.servers.empty())
    throw UsageError("run `iperf3 -s` on another machine, and name it with --server HOST");
  options.output = arguments.output;
  options.version = USBETH_VERSION;
  options.command = rig::split(host::SystemFiles().read("/proc/self/cmdline").value_or(""), '\0');
  options.command.pop_back();
  options.command.at(0) = "usbeth";  // results are shared, and a path can name its user

  const rig::Finished finished = rig::run_plan(options, plan);
  if (!finished.result.runs.empty()) {
    report::Options style = report::options_for_stdout();
    style.brief = true;
    if (arguments.json) style.format = report::Format::json;
    fmt::print("{}", report::make_report({{finished.path.string(), finished.result}}, style).text);
  }
  return finished.succeeded ? 0 : 1;
}

}  // namespace

Action add_bench(CLI::App& app) {
  const auto arguments = std::make_shared<BenchArguments>();
  rig::Options& options = arguments->options;
  app.footer(bench_footer);
  app.add_option("-o,--output", arguments->output, "The result (default: usbeth-DATE-TIME.json)")
      ->type_name("FILE");
  app.add_option("--label", options.label, "Its name in reports")->type_name("TEXT");
  app.add_flag("--json", arguments->json, "Print the closing report as JSON");
  auto* dry_run =
      app.add_flag("--dry-run", arguments->dry_run, "List the runs and their length, and stop");
  // For usbeth-lab, whose dry runs need no guest.
  app.add_flag("--as-on-board", options.on_board)->needs(dry_run)->group("");
  add_number(app, "--server-port", options.port, 1, 65534,
             "The first server's port (default 5201); the second has the next");
  add_number(app, "--wait", options.wait, 0, 86400,
             "Seconds to wait for a cable or a typed command (default 120)");
  add_far_end(app, options);
  add_what_to_run(app, options);
  return [arguments] { return bench(*arguments); };
}

}  // namespace usbeth::cli
