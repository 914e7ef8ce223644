#include "report/comparisons.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/wording.hpp"
#include "usbeth/error.hpp"

namespace usbeth::report {
namespace {

bool names(const std::string& name, const Strings& names_of_it) {
  return !name.empty() && std::ranges::any_of(names_of_it, [&](const std::string& each) {
    return lower_case(each) == lower_case(name);
  });
}

bool names_driver(const std::string& name, const Cell& cell) {
  return names(name, {cell.driver, cell.role, cell.label});
}

bool names_adapter(const std::string& name, const Cell& cell) {
  return names(name, {cell.subject, cell.device, cell.source});
}

}  // namespace

Reference::Reference(const Strings& wanted, const std::vector<Cell>& cells) {
  for (const std::string& name : wanted) {
    const auto any = [&](bool (*fits)(const std::string&, const Cell&)) {
      return std::ranges::any_of(cells, [&](const Cell& cell) { return fits(name, cell); });
    };
    std::string* kind = any(names_driver) ? &driver_ : any(names_adapter) ? &adapter_ : nullptr;
    if (kind != nullptr && !kind->empty()) {
      throw UsageError("--reference takes one adapter and one driver at most");
    }
    if (kind == nullptr) {
      std::set<std::string> known;
      for (const Cell& cell : cells) known.insert({cell.subject, cell.label});
      throw UsageError(plain(fmt::format("--reference '{}' is none of the adapters and drivers: {}",
                                         name, joined({known.begin(), known.end()}, ", "))));
    }
    *kind = name;
  }
}

bool Reference::is_driver_of(const Cell& cell) const { return names_driver(driver_, cell); }
bool Reference::is_adapter_of(const Cell& cell) const { return names_adapter(adapter_, cell); }

std::optional<Ratio> Pair::ratio(std::string_view metric) const {
  const Summary* mine = cell->find(metric);
  const Summary* theirs = reference->find(metric);
  if (mine == nullptr || theirs == nullptr) return {};
  Ratio ratio = ratio_of(*mine, *theirs);
  ratio.of_medians =
      quotient(cell->shown(metric).value_or(0), reference->shown(metric).value_or(0));
  return ratio;
}

std::vector<Pair> pair_drivers(const std::vector<Cell>& cells, const Reference& reference) {
  const auto claim = [&](const Cell& cell) {
    return std::pair(reference.is_driver_of(cell), cell.role == "kernel");
  };
  std::map<std::string, const Cell*> reference_drivers;
  std::map<Strings, const Cell*> index;
  for (const Cell& cell : cells) {
    const Cell*& so_far = reference_drivers.emplace(cell.subject, &cell).first->second;
    if (claim(cell) > claim(*so_far)) so_far = &cell;
    index[{cell.subject, cell.driver, cell.series, cell.point()}] = &cell;
  }
  std::vector<Pair> pairs;
  for (const Cell& cell : cells) {
    const std::string& driver = reference_drivers.at(cell.subject)->driver;
    auto found = index.find({cell.subject, driver, cell.series, cell.point()});
    // The kernel's driver has no part in a sweep over one of usbeth's options.
    if (found == index.end()) found = index.find({cell.subject, driver, cell.series, ""});
    if (cell.driver != driver && found != index.end() && !cell.good.empty() &&
        !found->second->good.empty()) {
      pairs.push_back({&cell, found->second});
    }
  }
  return pairs;
}

std::vector<Pair> pair_adapters(const std::vector<Cell>& cells, const Reference& reference) {
  const auto key = [](const Cell& cell) {
    return Strings{cell.role, cell.series, cell.point(), cell.counted() ? "counted" : ""};
  };
  std::map<Strings, const Cell*> references;
  for (const Cell& cell : cells) {
    if (!cell.good.empty() && reference.is_adapter_of(cell)) references.emplace(key(cell), &cell);
  }
  std::vector<Pair> pairs;
  for (const Cell& cell : cells) {
    if (cell.good.empty()) continue;
    const Cell* first = references.emplace(key(cell), &cell).first->second;
    if (first->subject != cell.subject) pairs.push_back({&cell, first});
  }
  return pairs;
}

std::vector<Pair> pair_points(const std::vector<Cell>& cells) {
  const auto all_but = [](const Cell& cell, const std::string& parameter) {
    Strings key{parameter, cell.subject, cell.driver, cell.first.run->workload.name};
    for (const auto& [name, value] : cell.settings()) {
      if (name != parameter) append(key, {name, value});
    }
    return key;
  };
  std::set<std::string> parameters;
  for (const Cell& cell : cells) {
    if (cell.sweep) parameters.insert(cell.sweep->parameter);
  }
  std::map<Strings, const Cell*> references;
  for (const Cell& cell : cells) {
    for (const std::string& parameter : parameters) {
      const bool is_point = cell.sweep && cell.sweep->parameter == parameter;
      if (!is_point && !cell.good.empty()) references.emplace(all_but(cell, parameter), &cell);
    }
  }
  std::vector<Pair> pairs;
  for (const Cell& cell : cells) {
    if (!cell.sweep || cell.good.empty()) continue;
    const auto [reference, fresh] = references.emplace(all_but(cell, cell.sweep->parameter), &cell);
    if (!fresh) pairs.push_back({&cell, reference->second});
  }
  return pairs;
}

}  // namespace usbeth::report
