#include <fmt/format.h>

#include <memory>

#include "base/wrap.hpp"
#include "board/control_page.hpp"
#include "cli/commands.hpp"
#include "cli/option_types.hpp"
#include "cli/rig_options.hpp"
#include "host/system_files.hpp"
#include "report/report.hpp"
#include "rig/rig.hpp"
#include "rig/text.hpp"

namespace usbeth::cli {
namespace {

struct BenchArguments {
  rig::Options options;
  bool dry_run = false;
  bool json = false;
};

constexpr const char* bench_footer =
    R"(The far end runs `iperf3 -s`, for duplex also `iperf3 -s -p 5202`, and for requests
`memcached -u nobody -p 5203`. The options under "Far end" take ADAPTER=VALUE to give each adapter
its own. A NAME for --set and --sweep is streams, connections, payload, mbit, pps, iperf-cpu, irq-cpu,
rps-cpus, qdisc, mtu, clock (MHz or max), or any option of the driver, such as rx-urbs.

Examples:
  sudo usbeth bench --server 192.168.1.10
  sudo usbeth bench --server 192.168.1.10 --preset everyday
  sudo usbeth bench --server 192.168.1.10 --workload tcp-rx --driver usbeth --sweep cpu=0,1,2
  sudo usbeth bench --server pc --neighbour 'dd if=/dev/sda of=/dev/null bs=1M iflag=direct')";

// In lines that suit the column of the help.
std::string choices(const Strings& names) {
  return fmt::to_string(fmt::join(wrap(fmt::to_string(fmt::join(names, ", ")), 66), "\n"));
}

void add_what_to_run(CLI::App& app, rig::Options& options) {
  add_run_options(app, options, 3.5);
  app.add_option("--preset", options.preset, choices(rig::names_of(rig::presets())))
      ->check(one_of(rig::names_of(rig::presets())))
      ->type_name("NAME");
  add_repeatable(app, "--driver", options.drivers, "LIST",
                 "all (the first five), or any of:\n" + choices(rig::names_of(rig::drivers())))
      ->delimiter(',');
  add_repeatable(app, "--workload", options.workloads, "LIST",
                 "all, or any of:\n" + choices(rig::names_of(rig::workloads())))
      ->delimiter(',');
  add_number(app, "--repeats", options.repeats, 1, 1000, "Runs of each (default 3)");
  add_repeatable(app, "--sweep", options.sweeps, "NAME=V1,V2",
                 "Also run at each value; repeatable");
  app.add_flag_callback(
      "--no-trace", [&options] { options.trace = false; },
      "Leave out the extra runs that trace interrupts and URBs");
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
  complete_for_running(options);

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
  app.add_flag("--json", arguments->json, "Print the closing report as JSON");
  auto* dry_run =
      app.add_flag("--dry-run", arguments->dry_run, "List the runs and their length, and stop");
  // For usbeth-lab, whose dry runs need no guest.
  app.add_flag("--as-on-board", options.on_board)->needs(dry_run)->group("");
  add_rig_options(app, options);
  add_what_to_run(app, options);
  return [arguments] { return bench(*arguments); };
}

}  // namespace usbeth::cli
