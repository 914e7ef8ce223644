#include "report/commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "host/argv.hpp"
#include "report/drivers.hpp"
#include "report/known_words.hpp"
#include "report/setup.hpp"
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
  if (may_have_twin && !adapter.usb_port.empty()) return {"--port", known_port(adapter.usb_port)};
  return {"--chip", family(adapter)};
}

// Whether `usbeth tune` has an option of that name, as `bench --set` has.
bool is_tunable(std::string_view setting) {
  return setting == "irq-cpu" || setting == "rps-cpus" || setting == "qdisc";
}

bool is_drivers_option(std::string_view setting) {
  constexpr std::array of_the_rig{"streams", "connections", "payload", "mbit",
                                  "pps",     "iperf-cpu",   "clock",   "mtu"};
  return !is_tunable(setting) && std::ranges::count(of_the_rig, setting) == 0;
}

Strings options_for_driver(result::Settings settings) {
  std::erase_if(settings, [](const auto& each) { return !is_drivers_option(each.first); });
  return words_of(settings, "--");
}

// For those of the settings that are tunable. Nothing if there are none and the driver is not
// a tuned one.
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
  if (!driver.ends_with("-tuned")) {
    if (steps.empty()) return {};
    Strings skipped(tune::tuning_steps.begin(), tune::tuning_steps.end());
    std::erase_if(skipped, [&](const std::string& step) { return steps.contains(step); });
    append(command, {"--skip", joined(skipped, ",")});
  }
  append(command, options);
  return host::join_quoted(command);
}

// Each driver of the kernel binds to a USB configuration of its own.
std::string switch_command(const Cell& cell) {
  if (!is_other_kernel_driver(cell.role)) return "";
  const result::DriverSetup* setup = driver_setup_of(cell.first);
  const bool known = setup != nullptr && setup->details.contains("usb_configuration");
  return fmt::format("echo {} | sudo tee /sys/bus/usb/devices/{}/bConfigurationValue",
                     known_number(known ? setup->details.at("usb_configuration") : ""),
                     known_port(cell.adapter()->usb_port));
}

}  // namespace

result::Settings settings_in(const Strings& words) {
  result::Settings found;
  for (std::string text : words) {
    text.erase(0, text.find_first_not_of('-'));
    const std::size_t equals = std::min(text.find('='), text.size());
    found[text.substr(0, equals)] = text.substr(std::min(equals + 1, text.size()));
  }
  return found;
}

Strings words_of(const result::Settings& settings, std::string_view prefix) {
  Strings words;
  for (const auto& [name, value] : settings)
    words.push_back(joined({std::string(prefix) + name, value}, "="));
  return words;
}

Strings lasting_commands(const result::Conclusion& choice, const Site& site) {
  const std::string unit =
      host::quote((choice.early ? "usbeth-early@" : "usbeth@") + site.interface);
  Strings commands;
  if (choice.replaces_usbeth && choice.driver != "usbeth") {
    commands.push_back("sudo systemctl disable --now " + unit);
  }
  const std::string tune = tune_command(choice.driver, choice.settings, site.interface);
  if (!tune.empty()) commands.push_back(tune);
  if (choice.driver != "usbeth") return commands;

  host::Argv options{"--port", site.usb_port};
  if (!choice.early) options.emplace_back("--wait");
  append(options, site.consent_flags);
  append(options, choice.takeover_flags);
  append(options, options_for_driver(choice.settings));
  // -b keeps an earlier file, as NAME.conf~.
  append(commands, {fmt::format("echo {} | sudo install -D -b -m 644 /dev/stdin {}",
                                host::quote("USBETH_OPTIONS=" + host::join_quoted(options)),
                                host::quote("/etc/usbeth/" + site.interface + ".conf")),
                    "sudo systemctl enable --now " + unit});
  return commands;
}

Strings driver_options_of(const Sample& sample) {
  const result::Run& run = *sample.run;
  if (!run.driver_options.empty() || run.driver != "usbeth") return run.driver_options;
  // Results of the first release have them only in the command line and the sweep.
  result::Settings settings = settings_in(values_of(*sample.result, "--set"));
  if (run.sweep &&
      settings_in(values_of(*sample.result, "--sweep")).contains(run.sweep->parameter)) {
    settings[run.sweep->parameter] = run.sweep->value;
  }
  return options_for_driver(settings);
}

std::optional<std::string> commands_for(const Cell& cell) {
  const result::Run& run = *cell.first.run;
  result::Settings given = settings_in(driver_options_of(cell.first));
  for (const auto& [placed, setting] :
       {std::pair{"interrupt", "irq-cpu"}, {"rps", "rps-cpus"}, {"qdisc", "qdisc"}}) {
    if (run.placement.contains(placed)) given[setting] = run.placement.at(placed);
  }
  const auto settings = known_settings(given);
  if (!settings) return std::nullopt;
  Strings commands{switch_command(cell),
                   tune_command(cell.driver, *settings, known_interface(run.adapter))};
  if (cell.driver == "usbeth") {
    host::Argv command{"sudo", "usbeth"};
    if (run.workload.name == "capture") append(command, {"capture", "-w", "capture.pcap"});
    append(command, naming_the_adapter(cell));
    append(command, consent_flags_of(*cell.first.result));
    append(command, options_for_driver(*settings));
    commands.push_back(host::join_quoted(command));
  }
  return joined(commands, " && ");
}

std::optional<std::string> commands_for(const result::Result& result) {
  result::Conclusion choice = result.conclusion.value();
  const auto settings = known_settings(choice.settings);
  const auto flags = known_settings(settings_in(choice.takeover_flags));
  if (!settings || !flags || result.adapters.empty()) return std::nullopt;
  choice.settings = *settings;
  choice.takeover_flags = options_for_driver(*flags);
  const result::AdapterSetup& adapter = result.adapters.front();
  return joined(lasting_commands(choice, {known_interface(adapter.name),
                                          known_port(adapter.usb_port), consent_flags_of(result)}),
                " && ");
}

std::string search_command(const Cell& cell) {
  const result::Result& result = *cell.first.result;
  const result::AdapterSetup& adapter = *cell.adapter();
  host::Argv command{"sudo", "usbeth", "search", "--server", known_server(adapter.server)};
  if (was_chosen(result) || result.adapters.size() > 1)
    append(command, {"--adapter", known_interface(adapter.name)});
  for (const std::string& port : values_of(result, "--server-port"))
    append(command, {"--server-port", known_number(port)});
  for (const std::string& address : values_of(result, "--address"))
    append(command, {"--address", known_address(address)});
  append(command, consent_flags_of(result));
  return host::join_quoted(command);
}

}  // namespace usbeth::report
