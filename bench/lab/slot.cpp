#include "lab/slot.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/strings.hpp"
#include "usbeth/error.hpp"

namespace usbeth::lab {
namespace {

constexpr std::size_t most_register_writes = 1'000'000;

UsbredirServer::Settings server_settings(Slot& adapter, const RunOptions& options,
                                         const Board* board) {
  using namespace std::chrono_literals;
  // A guest that counts instructions runs several times slower than the host.
  UsbredirServer::Settings settings{adapter.settings, options.count_instructions ? 2s : 200ms};
  if (board != nullptr) settings.now = [board] { return board->now(); };
  if (adapter.logs_registers) {
    settings.wrote = [&writes = adapter.register_writes](const emu::RegisterWrite& write) {
      if (writes.size() < most_register_writes) writes.push_back(write);
    };
  }
  return settings;
}

Json link_of(const emu::ChipState& chip) {
  return {{"speed", chip.speed},
          {"full_duplex", chip.full_duplex},
          {"forced", chip.forced},
          {"offers_pause", chip.offers_pause},
          {"sends_pause", chip.sends_pause},
          {"obeys_pause", chip.obeys_pause},
          {"offers_eee", chip.eee_advertisement != 0 || chip.multigig_eee_advertisement != 0},
          {"registers",
           {{"control", chip.control},
            {"advertisement", chip.advertisement},
            {"gigabit_control", chip.gigabit_control},
            {"eee_advertisement", chip.eee_advertisement},
            {"multigig_control", chip.multigig_control},
            {"multigig_eee_advertisement", chip.multigig_eee_advertisement}}}};
}

Json patch_of(const emu::ChipState& chip) {
  Json all = Json::object();
  for (const emu::CodePatch& patch : chip.code_patches) {
    const std::string code = fmt::format("{:02x}", fmt::join(patch.code, ""));
    all[std::string(patch.space)] = {{"address", patch.address},
                                     {"code", code},
                                     {"base", patch.base},
                                     {"enable", patch.enable},
                                     {"breakpoints", patch.breakpoints},
                                     {"version", patch.version}};
  }
  if (!chip.phy_patch.empty()) all["phy"] = chip.phy_patch;
  if (!chip.phy_data.empty()) all["phy_data"] = chip.phy_data;
  if (!chip.phy_script.empty())
    all["phy_script"] = fmt::format("{:02x}", fmt::join(chip.phy_script, ""));
  if (chip.phy_patch_version != 0) all["phy_version"] = chip.phy_patch_version;
  return all;
}

Json state_of(const Slot& adapter) {
  const emu::Device& device = adapter.server.device();
  const emu::ChipState chip = device.state();
  Json state{{"variant", chip.silicon},
             {"id", format_usb_id(device.info().id)},
             {"usb", name_of(device.info().speed)},
             {"mac", format_mac(device.factory_mac())},
             {"active_mac", format_mac(chip.address)},
             {"connection", device.connection()},
             {"configuration", device.configuration()},
             {"mode", chip.mode},
             {"link_speed", device.link_speed()},
             {"link", link_of(chip)},
             {"patch", patch_of(chip)},
             {"counters", Json::object()},
             {"violations", Json::array()}};
  for (const auto& [name, value] : named(device.counters())) {
    state["counters"][std::string(name)] = value;
  }
  for (const emu::FaultKind kind : emu::all_fault_kinds) {
    const auto& count = device.counters().of(kind);
    state["faults"][std::string(name_of(kind))] = {{"injected", count.injected},
                                                   {"cleared", count.cleared}};
  }
  for (const auto& violation : device.violations()) {
    state["violations"].push_back(
        {{"kind", name_of(violation.kind)}, {"message", violation.message}});
  }
  if (adapter.logs_registers) {
    Json& writes = state["register_writes"] = Json::array();
    for (const auto& write : adapter.register_writes) {
      writes.push_back({{"space", write.space},
                        {"address", write.address},
                        {"width", write.width},
                        {"value", write.value}});
    }
  }
  return state;
}

// The one that the first argument names, which is then removed; otherwise the first.
Slot& take_adapter(const Slots& adapters, std::vector<std::string>& arguments) {
  const auto chosen = std::ranges::find_if(adapters, [&](const auto& candidate) {
    return !arguments.empty() && arguments.front() == candidate->network.interface;
  });
  if (chosen == adapters.end()) return *adapters.front();
  arguments.erase(arguments.begin());
  return **chosen;
}

[[noreturn]] void refuse(const Slots& adapters, std::string_view tool, std::string_view usage) {
  throw UsageError(
      fmt::format("usage: {} [{}] {}", tool, adapters.size() > 1 ? "eth0|eth1" : "eth0", usage));
}

}  // namespace

Slot::Slot(EventLoop& loop, Fd socket, CompletionGate& gate, const RunOptions& options,
           std::size_t index, const Board* board)
    : network(networks.at(index)),
      settings(options.adapters.at(index)),
      logs_registers(options.log_registers),
      far(network, board, options.far_jumbo),
      server(loop, std::move(socket), far.wire(), gate, server_settings(*this, options, board)) {}

std::string emulator_report(const Slots& adapters, const std::vector<std::string>& arguments) {
  if (!arguments.empty()) throw UsageError(fmt::format("usage: {}", emulator_tool));
  Json report;
  for (const auto& adapter : adapters) report[adapter->network.interface] = state_of(*adapter);
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

void move_cable(const Slots& adapters, std::vector<std::string> arguments) {
  Slot& adapter = take_adapter(adapters, arguments);
  if (arguments == Strings{"down"}) return adapter.server.set_cable(0);
  if (arguments == Strings{"up"}) return adapter.server.set_cable(adapter.settings.link_speed);
  for (const unsigned speed : emu::link_speeds) {
    if (arguments == Strings{"up", std::to_string(speed)}) return adapter.server.set_cable(speed);
  }
  refuse(adapters, cable_tool, "down | up [10|100|1000|2500]");
}

void inject_fault(const Slots& adapters, std::vector<std::string> arguments) {
  Slot& adapter = take_adapter(adapters, arguments);
  if (arguments.size() != 1) refuse(adapters, fault_tool, "KIND, one of " + emu::fault_names());
  adapter.server.inject({emu::parse_fault_kind(arguments.front())});
}

void replug(const Slots& adapters, std::vector<std::string> arguments) {
  Slot& adapter = take_adapter(adapters, arguments);
  if (arguments.empty()) refuse(adapters, replug_tool, "VARIANT..., of " + emu::variant_names());
  emu::Options options = adapter.settings;
  options.chip.clear();
  options.variants = std::move(arguments);
  adapter.server.replug(options);
}

}  // namespace usbeth::lab
