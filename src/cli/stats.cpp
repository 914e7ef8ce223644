#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "base/histogram.hpp"
#include "base/json.hpp"
#include "base/table.hpp"
#include "cli/commands.hpp"
#include "cli/option_types.hpp"
#include "cli/prometheus.hpp"
#include "control/client.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::cli {
namespace {

struct StatsArguments {
  std::string tap;
  std::string probes;
  bool json = false;
  bool prometheus = false;
};

Strings choose_taps(const StatsArguments& arguments) {
  if (!arguments.tap.empty()) return {arguments.tap};
  Strings taps = control::list_running();
  if (taps.empty()) throw Error("no usbeth runs in this network namespace; start one first");
  if (taps.size() == 1 || arguments.prometheus) return taps;
  throw UsageError(fmt::format("several drivers run; add --tap {}", fmt::join(taps, " or --tap ")));
}

std::string text_at(const Json& object, const char* key) {
  return printable(object.at(key).get<std::string>());
}

// "none", or the counters that are not zero.
std::string nonzero(const Json& counters) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : counters.items()) {
    if (count != 0) parts.push_back(fmt::format("{} {}", count.dump(), printable(name)));
  }
  return parts.empty() ? "none" : fmt::to_string(fmt::join(parts, ", "));
}

std::string one_decimal(double value) { return fmt::format("{:.1f}", value); }

Strings direction_row(const char* label, const Json& counters) {
  const Json &frames = counters.at("frames"), &urbs = counters.at("urbs");
  return {label,
          frames.dump(),
          counters.at("bytes").dump(),
          urbs.dump(),
          urbs == 0 ? "-" : one_decimal(frames.get<double>() / urbs.get<double>()),
          nonzero(counters.at("drops"))};
}

// Each time in microseconds, rounded up to the end of its bucket.
Histogram upper_edges_us(const Json& phase) {
  std::vector<Histogram::Bucket> buckets;
  double edge_ns = 1;
  for (const Json& count : phase.at("log2_ns")) {
    edge_ns *= 2;
    const double us = std::min(edge_ns, phase.at("max_ns").get<double>()) / 1e3;
    buckets.push_back({us, us, count.get<std::uint64_t>()});
  }
  return Histogram(std::move(buckets));
}

void print_probes(const Json& probes) {
  if (probes.at("phases").empty()) return;
  table::Table table{.columns = {{probes.at("on") == true ? "probes" : "probes (off)"}}};
  for (const char* heading : {"count", "total ms", "mean us", "p50 up to", "p99 up to", "max us"}) {
    table.columns.push_back({heading, true});
  }
  for (const auto& [name, phase] : probes.at("phases").items()) {
    const double sum_us = phase.at("sum_ns").get<double>() / 1e3;
    const Histogram edges = upper_edges_us(phase);
    table.add({name, phase.at("count").dump(), one_decimal(sum_us / 1e3),
               one_decimal(sum_us / phase.at("count").get<double>()),
               one_decimal(edges.percentile(0.5)), one_decimal(edges.percentile(0.99)),
               one_decimal(phase.at("max_ns").get<double>() / 1e3)});
  }
  fmt::print("\n{}", format(table));
}

void print_status(const Json& status) {
  const Json& adapter = status.at("adapter");
  const Json& link = status.at("link");
  fmt::print("{}: {} ({}), {}, USB {} speed, running for {:.0f} s\n", text_at(status, "tap"),
             text_at(adapter, "name"), text_at(adapter, "version"),
             adapter.at("emulated") == true ? "emulated" : "port " + text_at(adapter, "port"),
             text_at(adapter, "usb_speed"), status.at("uptime_s").get<double>());
  if (adapter.contains("firmware") && adapter.at("firmware").is_string()) {
    fmt::print("firmware: {}\n", text_at(adapter, "firmware"));
  }
  if (link.at("up") == true) {
    fmt::print("link: {} Mbit/s, {} duplex\n\n", link.at("mbit").get<unsigned>(),
               link.at("full_duplex") == true ? "full" : "half");
  } else {
    fmt::print("link: down\n\n");
  }
  table::Table table{.columns = {{""},
                                 {"frames", true},
                                 {"bytes", true},
                                 {"URBs", true},
                                 {"frames/URB", true},
                                 {"dropped"}}};
  table.add(direction_row("received", status.at("rx")));
  table.add(direction_row("sent", status.at("tx")));
  fmt::print("{}", format(table));
  if (status.contains("capture"))
    fmt::print("\nthe capture counts: {}", nonzero(status.at("capture")));
  if (status.contains("chip")) fmt::print("\nthe chip counts: {}", nonzero(status.at("chip")));
  fmt::print("\nUSB errors: {}\nmalformed URBs: {}\nrecoveries: {}\n",
             nonzero(status.at("usb_errors")), status.at("rx").at("malformed_urbs").dump(),
             status.at("recoveries").dump());
  for (const Json& recovery : status.at("recent_recoveries")) {
    fmt::print("  at {:.1f} s: {}; {} {}\n", recovery.at("at_s").get<double>(),
               text_at(recovery, "cause"), recovery.at("took_s").is_null() ? "now" : "cured by",
               text_at(recovery, "remedy"));
  }
  print_probes(status.at("probes"));
}

}  // namespace

Action add_stats(CLI::App& app) {
  const auto arguments = std::make_shared<StatsArguments>();
  app.add_option("--tap", arguments->tap,
                 "The driver's interface, or capture:PORT; optional with one of them")
      ->type_name("NAME");
  app.add_option("--probes", arguments->probes, "First switch the probes on or off, or reset them")
      ->check(one_of({"on", "off", "reset"}))
      ->type_name("on|off|reset");
  app.add_flag("--json", arguments->json, "Print JSON");
  app.add_flag("--prometheus", arguments->prometheus,
               "Print Prometheus's text format; without --tap, for every driver")
      ->excludes("--json");
  app.footer("Example:\n  usbeth stats --tap eth1 --json");
  return [arguments] {
    const std::string request = arguments->probes.empty() ? "stats" : "probes " + arguments->probes;
    std::vector<Json> statuses;
    const auto taps = choose_taps(*arguments);
    for (const std::string& tap : taps) {
      try {
        statuses.push_back(Json::parse(control::ask(tap, request)));
      } catch (const Error& error) {
        if (taps.size() == 1) throw;
        log::error(error.what());  // the monitor still gets the others
      }
    }
    if (arguments->prometheus) {
      fmt::print("{}", prometheus_text(statuses));
    } else if (arguments->json) {
      fmt::print("{}", json_text(statuses[0]));
    } else {
      print_status(statuses[0]);
    }
    return statuses.size() == taps.size() ? 0 : 1;
  };
}

}  // namespace usbeth::cli
