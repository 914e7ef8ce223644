#include "cli/rig_options.hpp"

#include <fmt/format.h>

#include <set>

#include "cli/commands.hpp"
#include "cli/option_types.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::cli {

CLI::Option* add_repeatable(CLI::App& app, const std::string& name, Strings& values,
                            const std::string& type, const std::string& help) {
  return app.add_option(name, values, help)->allow_extra_args(false)->type_name(type);
}

void add_rig_options(CLI::App& app, rig::Options& options) {
  app.add_option_function<std::string>(
         "-o,--output", [&options](const std::string& path) { options.output = path; },
         "The result (default: usbeth-DATE-TIME.json)")
      ->type_name("FILE");
  app.add_option("--label", options.label, "Its name in reports")->type_name("TEXT");
  add_number(app, "--server-port", options.port, 1, 65533,
             "The first server's port (default 5201); the others have the next two");
  add_number(app, "--wait", options.wait, 0, 86400,
             "Seconds to wait for a cable or a typed command (default 120)");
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

void add_run_options(CLI::App& app, rig::Options& options, double usual_seconds) {
  app.option_defaults()->group("What to run");
  add_repeatable(app, "--adapter", options.adapters, "LIST",
                 "Interfaces, chips or USB ports (default: every adapter)")
      ->delimiter(',');
  app.add_option("--seconds", options.seconds,
                 fmt::format("The measured window (default {})", usual_seconds))
      ->check(seconds_between(0.1, 86000))
      ->type_name("S");
  app.add_option("--warm-up", options.warm_up, "Traffic before the window (default 1)")
      ->check(seconds_between(0, 60))
      ->type_name("S");
  add_repeatable(app, "--set", options.settings, "NAME=V", "Fix a setting; repeatable");
  app.add_option("--neighbour", options.neighbour,
                 "For the neighbour workloads: a shell command to run beside the traffic")
      ->type_name("COMMAND");
  auto* zero_copy = app.add_flag("--zero-copy", options.zero_copy, "Send TCP with iperf3 -Z");
  app.add_flag("--no-zero-copy", options.no_zero_copy, "Send TCP without -Z, whatever the preset")
      ->excludes(zero_copy);
  app.add_flag("--uplink", options.uplink, "Let usbeth take the default route's or SSH's adapter");
  app.add_flag("--force", options.force, "As --uplink, and even if settings would be lost");
}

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

void complete_for_running(rig::Options& options) {
  if (options.servers.empty())
    throw UsageError("run `iperf3 -s` on another machine, and name it with --server HOST");
  options.version = USBETH_VERSION;
}

}  // namespace usbeth::cli
