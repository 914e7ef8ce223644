// The tables that explain the results.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "observe/cpu_shares.hpp"
#include "report/bottleneck.hpp"
#include "report/fields.hpp"

namespace usbeth::report {
namespace {

// For a count that is of interest only where it is not zero.
Field count_field(std::string heading, std::string_view metric) {
  return {{std::move(heading), true}, [metric](const Cell& cell) {
            return Entry{cell.median(metric) > 0 ? number(*cell.median(metric)) : ""};
          }};
}

Entry drops_entry(const Cell& cell) {
  constexpr std::string_view prefix = "drops_";
  Strings places;
  for (const auto& [metric, summary] : cell.metrics) {
    if (metric.starts_with(prefix) && summary.median > 0)
      places.push_back(number(summary.median) + " " + metric.substr(prefix.size()));
  }
  return {joined(places, ", ")};
}

Field sum_field(std::string heading, std::string_view suffix) {
  return {{std::move(heading), true}, [suffix](const Cell& cell) {
            const auto tx = cell.median("tx" + std::string(suffix));
            const auto rx = cell.median("rx" + std::string(suffix));
            return Entry{tx || rx ? number(tx.value_or(0) + rx.value_or(0)) : ""};
          }};
}

// The cores on which a step ran, leaving out those with under 5% of it.
Field cores_field(std::string heading, result::Count result::CoreSteps::* step) {
  return {{std::move(heading)}, [step](const Cell& cell) -> Entry {
            if (cell.interrupts() == nullptr) return {};
            result::Count all = 0;
            for (const auto& core : cell.interrupts()->cpus) all += core.*step;
            Strings cores;
            for (const auto& core : cell.interrupts()->cpus) {
              if (core.*step > all / 20) cores.push_back(std::to_string(core.cpu));
            }
            return {joined(cores, ",")};
          }};
}

Field trace_count_field(std::string heading, result::Count result::InterruptTrace::* count) {
  return {
      {std::move(heading), true}, [count](const Cell& cell) {
        return Entry{cell.interrupts() != nullptr ? std::to_string(cell.interrupts()->*count) : ""};
      }};
}

std::vector<Table> interrupt_tables(const Analysis& analysis) {
  using result::CoreSteps, result::InterruptTrace;
  return {
      tabulate(
          analysis, "From interrupt to packet",
          "Medians in µs, from a separate traced run. The last step ends when a received URB's "
          "first packet enters the stack. URBs that a driver takes as one batch all end at that "
          "batch's first packet.",
          {median_field("IRQs/s", "traced_interrupts_per_s"),
           median_field("Mean URBs per IRQ", "traced_urbs_per_interrupt"),
           median_field("IRQ lasts", "traced_interrupt_p50_us"),
           median_field("% of a core", "traced_interrupt_time_pct"),
           median_field("IRQ to completion", "traced_interrupt_to_completion_p50_us"),
           median_field("Completion to stack", "traced_completion_to_stack_p50_us"),
           median_field("Its p99", "traced_completion_to_stack_p99_us")}),
      tabulate(
          analysis, "Where each step ran",
          "The CPUs' numbers, and then the events that could not be matched up or were lost. "
          "An IRQ with no URB may be another device's.",
          {cores_field("IRQ", &CoreSteps::interrupts),
           cores_field("Completion", &CoreSteps::completions),
           cores_field("Driver", &CoreSteps::packets), cores_field("Stack", &CoreSteps::processed),
           trace_count_field("IRQs", &InterruptTrace::count),
           trace_count_field("With no URB", &InterruptTrace::interrupts_without_urb),
           trace_count_field("URBs with no IRQ", &InterruptTrace::completions_without_interrupt),
           trace_count_field("With no packet", &InterruptTrace::urbs_without_packet),
           trace_count_field("Lost", &InterruptTrace::lost_events)})};
}

Table core_time_table(const Analysis& analysis) {
  Table table{
      "Time on each core",
      "In percent. " + cpu_time_note(analysis) + " A thread counts on the core where it last ran.",
      {{"Adapter"}, {"Driver"}, {"Core"}, {"Busy", true}}};
  for (const auto kind : observe::cpu_time_kinds)
    table.columns.push_back({std::string(kind), true});
  table.columns.push_back({"Processes"});
  for (const Cell& cell : analysis.cells) {
    for (const unsigned cpu : cell.sweep ? std::vector<unsigned>{} : cell.cpus()) {
      const auto share = [&](std::string_view kind) {
        const auto value = cell.median(fmt::format("cpu{}_{}_pct", cpu, kind));
        return Entry{value ? number(std::round(*value)) : ""};
      };
      if (share("user").text.empty() || share("busy").text == "0") continue;
      Row row{cell.test(),
              {{cell.subject}, {cell.label}, {fmt::format("CPU{}", cpu)}, share("busy")}};
      for (const auto kind : observe::cpu_time_kinds) row.entries.push_back(share(kind));
      Strings processes;
      for (const auto& [name, pct] : cell.processes_on(cpu)) {
        if (pct >= 2 && processes.size() < 3)
          processes.push_back(name + " " + number(std::round(pct)));
      }
      row.entries.push_back({joined(processes, ", ")});
      table.rows.push_back(std::move(row));
    }
  }
  drop_empty_columns(table);
  return table;
}

std::vector<Table> counter_tables(const Analysis& analysis) {
  return {
      tabulate(analysis, "CPU and interrupts",
               "Cores per Gbit/s is the busy time of all cores, for each Gbit delivered.",
               {median_field("Busiest core %", "busiest_core_pct"),
                median_field("IRQ core %", "interrupt_core_pct"),
                median_field("Cores per Gbit/s", "cores_per_gbit"),
                median_field("IRQ core instr./byte", "interrupt_core_instructions_per_byte"),
                median_field("Instr./request", "instructions_per_request"),
                median_field("IRQs/s", "interrupts_per_s"),
                median_field("IRQs per packet", "interrupts_per_packet"),
                {{"Limit"},
                 [](const Cell& cell) { return Entry{std::string(find_bottleneck(cell).kind)}; }}}),
      tabulate(analysis, "URBs", "The time in flight is a median, from a separate traced run.",
               {median_field("URBs/s", "urbs_per_s"),
                median_field("TX frames per URB", "tx_frames_per_urb"),
                median_field("RX frames per URB", "rx_frames_per_urb"),
                median_field("TX bytes per URB", "tx_bytes_per_urb"),
                median_field("RX bytes per URB", "rx_bytes_per_urb"),
                median_field("TX in flight, µs", "tx_completion_p50_us")}),
      tabulate(analysis, "Loss and fairness", "Jain's index is 1 when all streams get the same.",
               {sum_field("Offered Mbit/s", "_offered_mbit"),
                median_field("Delivered packets/s", "packets_per_s"),
                median_field("Lost %", "loss_pct"),
                median_field("Retransmits", "retransmits"),
                median_field("Jain", "jain"),
                count_field("PAUSE", "pause_frames"),
                {{"Drops"}, drops_entry}}),
      tabulate(analysis, "Round trips", "",
               {spread_field("Median ms", "rtt_p50_ms"), spread_field("p99 ms", "rtt_p99_ms"),
                median_field("Lost %", "rtt_loss_pct")}),
      tabulate(analysis, "Clock and heat", "",
               {median_field("Lowest MHz", "lowest_mhz"),
                median_field("Highest °C", "highest_celsius")}),
  };
}

}  // namespace

std::string cpu_time_note(const Analysis& analysis) {
  const bool times_interrupts = std::ranges::all_of(analysis.cells, [](const Cell& cell) {
    const auto& window = cell.first.run->window;
    return !window || window->cpus.empty() || window->cpus.front().irq_seconds;
  });
  return "Busy time is exact, and its split is not. " +
         std::string(observe::sampling_note(times_interrupts));
}

std::vector<Table> detail_tables(const Analysis& analysis) {
  std::vector<Table> tables = interrupt_tables(analysis);
  tables.push_back(core_time_table(analysis));
  for (Table& table : counter_tables(analysis)) tables.push_back(std::move(table));
  return tables;
}

}  // namespace usbeth::report
