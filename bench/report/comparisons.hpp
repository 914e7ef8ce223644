// Which cell is compared with which.
#pragma once

#include <optional>
#include <vector>

#include "base/strings.hpp"
#include "report/cells.hpp"

namespace usbeth::report {

struct Pair {
  const Cell* cell = nullptr;
  const Cell* reference = nullptr;

  // None unless both have the metric.
  std::optional<Ratio> ratio(std::string_view metric) const;
  // Of a sweep: the reference ran without that setting.
  bool against_default() const {
    return cell->sweep &&
           (!reference->sweep || reference->sweep->parameter != cell->sweep->parameter);
  }
};

// The adapter and the driver with which the user wants the others compared. Either may be unset.
class Reference {
 public:
  // Throws UsageError for a name that no cell has.
  Reference(const Strings& wanted, const std::vector<Cell>& cells);

  bool is_driver_of(const Cell& cell) const;
  bool is_adapter_of(const Cell& cell) const;

 private:
  std::string driver_;
  std::string adapter_;
};

// Each driver against the reference, or "kernel", or else the first one, on the same adapter.
std::vector<Pair> pair_drivers(const std::vector<Cell>& cells, const Reference& reference);
// Each adapter against the reference, or else the first one, under the same driver.
std::vector<Pair> pair_adapters(const std::vector<Cell>& cells, const Reference& reference);
// Each point of a sweep against the run without that setting, or else against its first point.
std::vector<Pair> pair_points(const std::vector<Cell>& cells);

}  // namespace usbeth::report
