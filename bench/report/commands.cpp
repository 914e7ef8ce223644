#include "report/commands.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "host/argv.hpp"
#include "tune/tuner.hpp"

namespace usbeth::report {
namespace {

// The values that the benchmark was given for an option.
Strings values_of(const result::Result& result, const std::string& option) {
  Strings values;
  const Strings& words = result.command;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == option && i + 1 < words.size()) values.push_back(words[i + 1]);
    if (words[i].starts_with(option + "=")) values.push_back(words[i].substr(option.size() + 1));
  }
  return values;
}

Strings consent_flags_of(const result::Result& result) {
  Strings flags = result.command;
  std::erase_if(flags, [](const auto& word) { return word != "--uplink" && word != "--force"; });
  return flags;
}

bool was_chosen(const result::Result& result) { return !values_of(result, "--adapter").empty(); }

Strings naming_the_adapter(const Cell& cell) {
  const result::AdapterSetup& adapter = *cell.adapter();
  const auto family = [](const result::AdapterSetup& each) {
    if (each.chip.starts_with("AX")) return "ax88179";
    // The RTL8156B that is held to gigabit is sold as an RTL8153.
    const bool rtl8156 = each.chip.starts_with("RTL8156") && !each.chip.ends_with("(gigabit)");
    return rtl8156 ? "r8156" : "r8153";
  };
  const result::Result& result = *cell.first.result;
  const bool may_have_twin =
      was_chosen(result) ||
      std::ranges::count(result.adapters, std::string_view(family(adapter)), family) > 1;
  if (may_have_twin && !adapter.usb_port.empty()) return {"--port", adapter.usb_port};
  return {"--chip", family(adapter)};
}

}  // namespace

bool is_tunable(std::string_view setting) {
  return setting == "irq-cpu" || setting == "rps-cpus" || setting == "qdisc";
}

std::string tune_command(std::string_view driver, const result::Settings& settings,
                         const std::string& interface) {
  std::set<std::string> steps;
  host::Argv options;
  for (const auto& [setting, value] : settings) {
    if (!is_tunable(setting)) continue;
    steps.insert(setting.substr(0, setting.find('-')));  // rps-cpus belongs to the step rps
    append(options, {"--" + setting, value});
  }
  host::Argv command{"sudo", "usbeth", "tune", "--interface", interface, "--persist"};
  if (driver != "kernel-tuned") {
    if (steps.empty()) return {};
    Strings skipped(tune::tuning_steps.begin(), tune::tuning_steps.end());
    std::erase_if(skipped, [&](const std::string& step) { return steps.contains(step); });
    append(command, {"--skip", joined(skipped, ",")});
  }
  append(command, options);
  return host::join_quoted(command);
}

Strings driver_options_of(const Sample& sample) {
  const result::Run& run = *sample.run;
  if (!run.driver_options.empty() || run.driver != "usbeth") return run.driver_options;
  // Results of the first release have them only in the command line and the sweep.
  constexpr std::array of_the_rig{"streams", "payload", "mbit", "pps", "iperf-cpu", "clock", "mtu"};
  const auto assignments = [&](const char* option) {
    result::Settings found;
    for (std::string text : values_of(*sample.result, option)) {
      text.erase(0, text.find_first_not_of('-'));
      const std::size_t equals = std::min(text.find('='), text.size());
      const std::string name = text.substr(0, equals);
      if (is_tunable(name) || std::ranges::count(of_the_rig, name) != 0) continue;
      found[name] = text.substr(std::min(equals + 1, text.size()));
    }
    return found;
  };
  result::Settings settings = assignments("--set");
  if (run.sweep && assignments("--sweep").contains(run.sweep->parameter)) {
    settings[run.sweep->parameter] = run.sweep->value;
  }
  Strings options;
  for (const auto& [name, value] : settings) options.push_back(joined({"--" + name, value}, "="));
  return options;
}

std::string commands_for(const Cell& cell) {
  const result::Run& run = *cell.first.run;
  result::Settings settings;
  for (const auto& [placed, setting] :
       {std::pair{"interrupt", "irq-cpu"}, {"rps", "rps-cpus"}, {"qdisc", "qdisc"}}) {
    if (run.placement.contains(placed)) settings[setting] = run.placement.at(placed);
  }
  Strings commands{tune_command(cell.driver, settings, run.adapter)};
  if (cell.driver == "usbeth") {
    host::Argv command{"sudo", "usbeth"};
    if (run.workload.name == "capture") append(command, {"capture", "-w", "capture.pcap"});
    append(command, naming_the_adapter(cell));
    append(command, consent_flags_of(*cell.first.result));
    append(command, driver_options_of(cell.first));
    commands.push_back(host::join_quoted(command));
  }
  return joined(commands, " && ");
}

std::string search_command(const Cell& cell) {
  const result::Result& result = *cell.first.result;
  const result::AdapterSetup& adapter = *cell.adapter();
  host::Argv command{"sudo", "usbeth", "search", "--server",
                     adapter.server.empty() ? "HOST" : adapter.server};
  if (was_chosen(result) || result.adapters.size() > 1)
    append(command, {"--adapter", adapter.name});
  for (const char* option : {"--server-port", "--address"}) {
    for (const std::string& value : values_of(result, option)) append(command, {option, value});
  }
  append(command, consent_flags_of(result));
  return host::join_quoted(command);
}

}  // namespace usbeth::report
