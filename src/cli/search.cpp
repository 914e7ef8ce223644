#include <fmt/format.h>

#include <map>
#include <memory>

#include "board/control_page.hpp"
#include "cli/commands.hpp"
#include "cli/option_types.hpp"
#include "cli/rig_options.hpp"
#include "host/fields.hpp"
#include "host/system_files.hpp"
#include "search/on_rig.hpp"

namespace usbeth::cli {
namespace {

struct SearchArguments {
  search::Request request;
  std::string goal = "throughput";
  std::optional<std::string> current;
  bool dry_run = false;
  bool json = false;
};

constexpr const char* search_footer =
    R"(It tries the drivers, cores, steering, buffers and aggregation, confirms the best in fresh runs, and
prints the commands that make it permanent. It leaves the machine as it was. The far end runs
`iperf3 -s` and `iperf3 -s -p 5202`.

Examples:
  sudo usbeth search --server 192.168.1.10 --time 5m
  sudo usbeth search --server 192.168.1.10 --for delay --current='--cpu 2')";

// "90", "90s", "5m", "5min" or "1h", as seconds.
CLI::Validator time_with_unit() {
  return {[](std::string& text) -> std::string {
            static const std::map<std::string, double> units{
                {"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
            char* end = nullptr;
            const double number = std::strtod(text.c_str(), &end);
            const auto unit = units.find(std::string(host::trimmed(end)));
            const double seconds = unit != units.end() ? number * unit->second : 0;
            if (!(seconds >= 1 && seconds <= 86400)) {
              return fmt::format("give a time from 1s to 24h, such as 90s or 5m, not '{}'", text);
            }
            text = std::to_string(seconds);
            return {};
          },
          ""};
}

int search_for_best(SearchArguments& arguments) {
  search::Request& request = arguments.request;
  request.goal = *std::ranges::find(search::goals(), arguments.goal, &search::Goal::name);
  request.options.on_board = host::SystemFiles().exists(board::control_page_path);
  if (arguments.current) request.current = search::usbeth_with(*arguments.current);
  const rig::Step first = search::step_for(request, request.current);
  check_driver_options({first});
  complete_for_running(request.options);
  if (arguments.dry_run) {
    for (const auto& [driver, setting, values] : search::space_for(request).dimensions) {
      fmt::print("{} {} {}\n", driver, setting, fmt::join(values, " "));
    }
    return 0;
  }
  const search::Finished finished = search::search_adapter(request);
  if (finished.outcome) {
    const auto format = arguments.json ? search::format_json : search::format_text;
    fmt::print("{}", format(*finished.outcome, request.goal, finished.site));
  }
  return finished.succeeded ? 0 : 1;
}

}  // namespace

Action add_search(CLI::App& app) {
  const auto arguments = std::make_shared<SearchArguments>();
  rig::Options& options = arguments->request.options;
  options.command = "search";
  app.footer(search_footer);
  app.add_option("--time", arguments->request.seconds, "How long it may take (default 5m)")
      ->transform(time_with_unit())
      ->type_name("TIME");
  app.add_option("--for", arguments->goal, "throughput (the default), delay or cpu")
      ->check(one_of(rig::names_of(search::goals())))
      ->type_name("GOAL");
  app.add_option("--current", arguments->current,
                 "If you run usbeth now: its options (default: the kernel's driver as it is)")
      ->type_name("OPTIONS");
  app.add_flag("--json", arguments->json, "Print JSON");
  app.add_flag("--dry-run", arguments->dry_run, "List the settings that it would try, and stop");
  add_rig_options(app, options);
  add_run_options(app, options, search::usual_window_seconds);
  add_repeatable(app, "--workload", options.workloads, "NAME",
                 "One of bench's (default: tcp-duplex, or rtt-load for delay)");
  return [arguments] { return search_for_best(*arguments); };
}

}  // namespace usbeth::cli
