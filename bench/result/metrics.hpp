// The figures that follow from one run's raw samples.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "result/result.hpp"

namespace usbeth::result {

// By the names in docs/reports.md, such as "tx_mbit", "rx_mbit", "rtt_p99_ms", "busiest_core_pct"
// and "interrupts_per_mib". A figure that the samples cannot give is missing, as is every figure
// of a run that is not ok.
using Metrics = std::map<std::string, double, std::less<>>;

Metrics derive_metrics(const Result& result, const Run& run);

Histogram round_trips_ms(const RoundTrips& trips);

// The payload that the run's flows deliver in that time, at their rates. The board's windows are so
// short that the delay between reading two counters would otherwise skew the figures.
double bytes_within(const Run& run, double seconds);

// The CPU that took most of the controller's interrupts.
std::optional<unsigned> interrupt_cpu(const Window& window);

// With its revision, such as "RTL8153B". Results of earlier releases have less in `chip`.
std::string chip_name(const AdapterSetup& adapter);

const AdapterSetup* find_adapter(const Result& result, const std::string& name);

}  // namespace usbeth::result
