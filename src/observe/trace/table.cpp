#include "trace/formats.hpp"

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

table::Table distribution_heading(const char* title) {
  return endpoint_table(title, {"min", "median", "mean", "p99", "max"});
}

void add_distribution(table::Table& table, const std::string& label, const Histogram& values,
                      double unit = 1, int decimals = 0) {
  if (values.empty()) return;
  const auto shown = [&](double value) { return fmt::format("{:.{}f}", value / unit, decimals); };
  table.add({label, shown(values.least()), shown(values.percentile(0.5)),
             shown(values.sum() / static_cast<double>(values.count())),
             shown(values.percentile(0.99)), shown(values.greatest())});
}

std::string distribution_table(const Summary& summary, const char* title,
                               Histogram EndpointSummary::* member) {
  auto table = distribution_heading(title);
  for (const auto& [endpoint, each] : summary.endpoints) {
    const Histogram& values = each.*member;
    // Such a URB waits for traffic, so its time shows the depth of the queue and is no delay.
    const bool waits = endpoint.in && endpoint.type != TransferType::control;
    if (waits && member == &EndpointSummary::completion_us) continue;
    add_distribution(table, endpoint_label(endpoint), values);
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

std::string interrupt_tables(const InterruptSummary& interrupts, double seconds) {
  const std::uint64_t count = interrupts.totals().interrupts;
  std::string text = fmt::format("\n{} interrupts of the controller, {} a second{}\n", count,
                                 rate_cell(static_cast<double>(count), seconds, 0),
                                 interrupts.threaded ? "; a thread does their work" : "");
  if (interrupts.cpus.empty()) return text;
  auto steps = distribution_heading("from interrupt to packet");
  add_distribution(steps, "interrupt's duration, us", interrupts.duration_ns, 1000, 1);
  add_distribution(steps, "URBs per interrupt", interrupts.urbs_per_interrupt, 1, 1);
  add_distribution(steps, "to completion, us", interrupts.to_completion_ns, 1000, 1);
  add_distribution(steps, "from there to stack, us", interrupts.completion_to_stack_ns, 1000, 1);
  add_distribution(steps, "both together, us", interrupts.to_stack_ns, 1000, 1);
  auto cores = endpoint_table("core", {"interrupts", "completions", "to the stack", "processed"});
  for (const auto& [cpu, each] : interrupts.cpus) {
    cores.add({fmt::format("CPU{}", cpu), std::to_string(each.interrupts),
               std::to_string(each.completions), std::to_string(each.packets),
               std::to_string(each.processed)});
  }
  text += fmt::format(
      "\n{}\n{}\nnot matched up:\n  {} interrupts completed no URB of this device\n"
      "  {} completions were in no interrupt\n  {} of the tracepoints' events were lost\n",
      format(steps), format(cores), interrupts.interrupts_without_urb,
      interrupts.completions_without_interrupt, interrupts.lost_events);
  if (!interrupts.has_interface) return text + "  packets, as the device has no interface here\n";
  return text +
         fmt::format("  {} received URBs led to no packet\n", interrupts.urbs_without_packet);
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
  if (summary.interrupts) text += interrupt_tables(*summary.interrupts, summary.seconds);
  text += "\n" + error_lines(summary);
  if (summary.lost_events) return text + fmt::format("lost events: {}\n", *summary.lost_events);
  if (totals.unseen_completions == 0) return text + "lost events: no sign of any\n";
  return text + fmt::format("lost events: at least {}\n", totals.unseen_completions);
}

}  // namespace usbeth::trace
