// How the runs were made: their load, their length and each driver's tuning.
#include <fmt/core.h>

#include <algorithm>

#include "report/analysis.hpp"
#include "report/commands.hpp"
#include "report/groups.hpp"
#include "report/setup.hpp"

namespace usbeth::report {
namespace {

std::string describe_load(const Cell& cell) {
  const result::Workload& workload = cell.first.run->workload;
  const std::string swept = cell.sweep ? cell.sweep->parameter : "";
  Strings parts;
  if (workload.streams && workload.protocol == "tcp" && swept != "streams") {
    const bool duplex = cell.first.run->tx && cell.first.run->rx;
    parts.push_back(counted(*workload.streams, "TCP stream") +
                    (duplex ? " in each direction" : ""));
  }
  const auto connections = workload.parameters.find("connections");
  if (connections != workload.parameters.end()) {
    parts.push_back(connections->second == "1" ? "one request at a time"
                                               : connections->second + " requests at a time");
  }
  if (workload.payload_bytes && swept != "payload") {
    const bool of_requests = cell.first.run->round_trips.has_value();
    parts.push_back(fmt::format("{} of {} bytes", of_requests ? "payloads" : "packets",
                                *workload.payload_bytes));
  }
  if (workload.seconds) {
    parts.push_back(fmt::format("{} with a window of {:g} s", counted(cell.good.size(), "run"),
                                *workload.seconds));
    if (workload.warm_up_seconds > 0) {
      parts.back() += fmt::format(" after {:g} s of warm-up", *workload.warm_up_seconds);
    }
  }
  return joined(parts, ", ");
}

std::string describe_tuning(const Cell& cell) {
  const result::Run& run = *cell.first.run;
  Strings parts = steering_of(cell.first);
  if (const auto* setup = driver_setup_of(cell.first);
      setup != nullptr && cell.role.ends_with("-tuned")) {
    for (const std::string name : {"rx_max", "tx_max", "tx_timer_usecs"}) {
      if (setup->details.contains("ncm_" + name))
        parts.push_back(name + "=" + setup->details.at("ncm_" + name));
    }
  }
  if (const Strings options = driver_options_of(cell.first); !options.empty()) {
    parts.push_back(joined(options, " "));
  }
  for (const std::string name : {"cpu-mhz", "qdisc", "mtu"}) {
    if (run.placement.contains(name)) parts.push_back(name + "=" + run.placement.at(name));
  }
  return parts.empty() ? "no tuning" : joined(parts, ", ");
}

}  // namespace

Strings describe_method(const std::vector<Cell>& cells) {
  Groups<std::string, Groups<std::string, bool>> loads;
  std::map<std::string, Groups<std::string, bool>> tunings;
  Groups<std::string, bool> extras;
  std::map<std::string, const Cell*> plainest;
  for (const Cell& cell : cells) {
    if (cell.good.empty()) continue;
    const result::Run& run = *cell.first.run;
    loads[describe_load(cell)][run.workload.name];
    if (const auto throttle = cell.median("rx_target_mbit"); throttle && run.tx && !cell.sweep) {
      extras[fmt::format("Throttled duplex holds the far end to {} Mbit/s.", number(*throttle))];
    }
    if (run.workload.zero_copy == true) extras["TCP is sent with zero copy."];
    if (run.neighbour) extras[fmt::format("The neighbour is '{}'.", run.neighbour->command)];
    if (run.workload.name == "capture") {
      extras["The kernel's drivers capture through tcpdump, and usbeth through usbeth capture."];
    }
    if (cell.driver.empty()) continue;
    if (run.workload.protocol == "tcp") extras["TCP sizes its own window."];
    const Cell*& plain_cell = plainest[cell.who()];
    if (plain_cell == nullptr || (plain_cell->sweep && !cell.sweep)) plain_cell = &cell;
  }
  for (const auto& [who, cell] : plainest)
    tunings[cell->label + ": " + describe_tuning(*cell)][cell->subject];
  Strings sentences;
  for (const auto& [load, names] : loads) {
    if (!load.empty()) sentences.push_back(fmt::format("{}: {}.", listed(names.keys()), load));
  }
  if (!extras.keys().empty()) sentences.push_back(joined(extras.keys(), " "));
  Strings told;
  for (const auto& [tuning, subjects] : tunings) {
    const bool everywhere = std::ranges::all_of(plainest, [&, &where = subjects](const auto& each) {
      return std::ranges::count(where.keys(), each.second->subject) != 0;
    });
    told.push_back(everywhere ? tuning : fmt::format("{} ({})", tuning, listed(subjects.keys())));
  }
  if (!told.empty()) sentences.push_back(joined(told, "; ") + ".");
  return sentences;
}

}  // namespace usbeth::report
