#include "trace/table.hpp"

#include <fmt/format.h>

#include "base/table.hpp"

namespace usbeth::trace {
namespace {

std::string endpoint_label(const Endpoint& endpoint) {
  return fmt::format("{}:{:03}:{} {} {}", endpoint.bus, endpoint.device, endpoint.number,
                     name_of(endpoint.type), endpoint.in ? "in" : "out");
}

std::string rate_cell(double amount, double seconds, int decimals) {
  return seconds > 0 ? fmt::format("{:.{}f}", amount / seconds, decimals) : "-";
}

table::Table endpoint_table(const char* title, const Strings& headings) {
  table::Table table{.columns = {{title, false, 22}}};
  for (const auto& heading : headings) table.columns.push_back({heading, true, 9});
  return table;
}

std::string counts_table(const Summary& summary) {
  auto table =
      endpoint_table("endpoint", {"submitted", "completed", "URBs/s", "Mbit/s", "in flight/max"});
  for (const auto& [endpoint, each] : summary.endpoints) {
    const UrbCounts& counts = each.counts;
    table.add({endpoint_label(endpoint), std::to_string(counts.submitted),
               std::to_string(counts.completed),
               rate_cell(static_cast<double>(counts.completed), summary.seconds, 1),
               rate_cell(static_cast<double>(counts.bytes) * 8e-6, summary.seconds, 2),
               fmt::format("{:.1f}/{}", each.mean_in_flight, each.most_in_flight)});
  }
  return format(table);
}

std::string distribution_table(const Summary& summary, const char* title,
                               Histogram EndpointSummary::* member) {
  auto table = endpoint_table(title, {"min", "median", "mean", "p99", "max"});
  for (const auto& [endpoint, each] : summary.endpoints) {
    const Histogram& values = each.*member;
    if (values.count() == 0) continue;
    table.add({endpoint_label(endpoint), std::to_string(values.least()),
               std::to_string(values.percentile(50)), fmt::format("{:.0f}", values.mean()),
               std::to_string(values.percentile(99)), std::to_string(values.greatest())});
  }
  return table.rows.empty() ? "" : "\n" + format(table);
}

std::string error_lines(const Summary& summary) {
  if (!summary.has_status) return "errors: not shown by this source; use --source usbmon\n";
  const UrbCounts totals = summary.totals();
  std::string text = fmt::format("cancelled: {}\nerrors: {}\n", totals.cancelled, totals.errors);
  for (const auto& [endpoint, each] : summary.endpoints) {
    for (const auto& [cause, count] : each.errors) {
      text += fmt::format("  {}: {} {}\n", endpoint_label(endpoint), count, cause);
    }
  }
  return text;
}

}  // namespace

std::string format_table(const Summary& summary) {
  const UrbCounts totals = summary.totals();
  std::string text =
      fmt::format("{} URBs submitted and {} completed in {:.3f} s ({})\n", totals.submitted,
                  totals.completed, summary.seconds, summary.source);
  if (!summary.endpoints.empty()) text += "\n" + counts_table(summary);
  text += distribution_table(summary, "size, bytes", &EndpointSummary::size_bytes);
  text += distribution_table(summary, "completion time, us", &EndpointSummary::completion_us);
  text += distribution_table(summary, "spacing, us", &EndpointSummary::spacing_us);
  text += "\n" + error_lines(summary);
  if (summary.lost_events) return text + fmt::format("lost events: {}\n", *summary.lost_events);
  if (totals.unseen_completions == 0) return text + "lost events: no sign of any\n";
  return text + fmt::format("lost events: at least {}\n", totals.unseen_completions);
}

}  // namespace usbeth::trace
