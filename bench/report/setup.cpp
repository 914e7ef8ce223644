#include "report/setup.hpp"

#include <algorithm>

#include "report/groups.hpp"
#include "report/wording.hpp"
#include "result/metrics.hpp"

namespace usbeth::report {
namespace {

std::string amount(std::optional<double> value, std::string_view unit) {
  return value ? joined({number(*value), std::string(unit)}, " ") : "";
}

void add_settings(std::vector<Fact>& facts, const result::Settings& settings,
                  std::string_view prefix, Scope scope) {
  for (const auto& [name, value] : settings)
    facts.push_back({std::string(prefix) + name, value, scope});
}

void add_machine(std::vector<Fact>& facts, const result::Machine& machine) {
  Groups<std::string, unsigned> kinds;
  Groups<std::string, unsigned> governors;
  for (const result::Core& core : machine.cores) {
    ++kinds[joined({core.type, amount(core.max_mhz, "MHz")}, " ")];
    ++governors[core.governor];
  }
  Strings cores;
  for (const auto& [kind, count] : kinds)
    cores.push_back(joined({std::to_string(count), kind}, " × "));
  facts.insert(facts.end(), {{"machine", joined({machine.model, machine.architecture}, ", ")},
                             {"kernel", machine.kernel},
                             {"cores", joined(cores, ", ")},
                             {"governor", joined(governors.keys(), ", ")},
                             {"iperf3", machine.iperf3_version}});
  add_settings(facts, machine.details, "", Scope::all);
}

void add_adapter(std::vector<Fact>& facts, const result::AdapterSetup& adapter) {
  facts.insert(facts.end(),
               {{"interface", adapter.name, Scope::none},
                {"product", joined({adapter.product, adapter.usb_id}, ", "), Scope::none},
                {"chip version", adapter.chip_version, Scope::same_chip},
                {"firmware", adapter.firmware, Scope::same_chip},
                {"kernel driver", adapter.kernel_driver, Scope::same_chip},
                {"USB speed", amount(adapter.usb_mbit, "Mbit/s")},
                // Above gigabit it is the chip's merit, and below it the cable's fault.
                {"link speed", amount(adapter.link_mbit, "Mbit/s"),
                 adapter.link_mbit >= 1000 ? Scope::same_chip : Scope::all},
                {"MTU", amount(adapter.mtu, "")},
                {"controller", adapter.controller},
                {"PCIe payload", amount(adapter.pcie_max_payload, "bytes")},
                {"also on the controller", joined(adapter.other_devices, "; "), Scope::none},
                {"server", adapter.server, Scope::none},
                {"server's iperf3", adapter.server_iperf3_version}});
  add_settings(facts, adapter.details, "", Scope::same_chip);
}

void add_driver(std::vector<Fact>& facts, const result::DriverSetup& setup) {
  facts.push_back({"driver's firmware", setup.firmware, Scope::same_driver});
  for (const auto& [name, on] : setup.offloads)
    facts.push_back({"offload " + name, on ? "on" : "off", Scope::same_driver});
  add_settings(facts, setup.details, "", Scope::same_driver);
}

std::string value_in(const result::Settings& settings, const std::string& name) {
  const auto found = settings.find(name);
  return found != settings.end() ? found->second : "";
}

}  // namespace

const result::DriverSetup* driver_setup_of(const Sample& sample) {
  const auto& setups = sample.result->drivers;
  const auto found = std::ranges::find_if(setups, [&](const result::DriverSetup& setup) {
    return setup.adapter == sample.run->adapter && setup.driver == sample.run->driver;
  });
  return found != setups.end() ? &*found : nullptr;
}

Strings steering_of(const Sample& sample, bool with_own) {
  static const result::Settings none;
  const result::DriverSetup* setup = driver_setup_of(sample);
  const result::Settings& found = setup != nullptr ? setup->details : none;
  const result::Settings& own = with_own ? sample.run->placement : none;
  const std::string cores = value_in(own, "rps"), mask = value_in(found, "rps_cpus");
  Strings parts;
  if (!cores.empty() && cores != "none") parts.push_back("RPS on CPU " + cores);
  if (cores.empty() && mask.find_first_not_of("0,") != mask.npos)
    parts.push_back("RPS mask " + mask);
  if (value_in(found, "threaded_napi") == "1") parts.emplace_back("threaded NAPI");
  if (own.contains("interrupt")) parts.push_back("the interrupt on CPU" + own.at("interrupt"));
  return parts;
}

std::string server_of(const Sample& sample) {
  return value_in(sample.run->workload.parameters, "server");
}

std::vector<Fact> facts_of(const Sample& sample) {
  const result::Result& result = *sample.result;
  const result::Run& run = *sample.run;
  std::vector<Fact> facts{{"started", result.started, Scope::none},
                          {"usbeth", result.usbeth_version, Scope::none}};
  add_machine(facts, result.machine);
  if (const auto* adapter = result::find_adapter(result, run.adapter)) add_adapter(facts, *adapter);
  if (const auto* setup = driver_setup_of(sample)) add_driver(facts, *setup);
  facts.push_back({"server", server_of(sample)});
  facts.push_back({"run length", amount(run.workload.seconds, "s"), Scope::workload});
  add_settings(facts, run.placement, "placement of ", Scope::same_driver);
  std::erase_if(facts, [](const Fact& fact) { return fact.value.empty(); });
  return facts;
}

}  // namespace usbeth::report
