// An option at its default is left out, so that a test still matches one from an iperf3 that did
// not record that option.
#include "result/iperf3_parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "result/iperf3_json.hpp"

namespace usbeth::result {
namespace {

constexpr double default_tcp_block = 128 << 10;
constexpr double default_udp_rate = 1 << 20;
// How far a paced UDP sender may end from its target.
constexpr double pacing_error = 0.025;

const Json& asked_of(const Json& test) { return member(member(test, "start"), "test_start"); }

std::string rate_text(double bits_per_second) {
  return fmt::format("{:g}M", bits_per_second / 1e6);
}

void set_number(Settings& settings, const char* name, std::optional<double> value) {
  if (value > 0) settings[name] = fmt::format("{:.0f}", *value);
}

void set_address(Settings& settings, const Json& test, const std::string& role) {
  const Json& start = member(test, "start");
  const auto connections = elements(member(start, "connected"));
  if (connections.empty()) return;
  const bool wrote_it = start.contains("accepted_connection") == (role == "server");
  auto address = string_of(member(connections.front(), wrote_it ? "local_host" : "remote_host"));
  if (address.starts_with("::ffff:")) address.erase(0, 7);
  if (!address.empty()) settings[role] = address;
}

// Tests that differ in these are never pooled.
Settings options_of(const Json& test, const Workload& workload) {
  const Json& start = member(test, "start");
  const Json& asked = asked_of(test);
  Settings options;
  set_address(options, test, "server");
  set_number(options, "window", figure(start, "sock_bufsize"));
  set_number(options, "mss", figure(start, "tcp_mss"));
  for (const char* name : {"tos", "gso", "gro"}) set_number(options, name, figure(asked, name));
  if (const auto block = figure(asked, "blksize");
      !workload.payload_bytes && block != default_tcp_block) {
    set_number(options, "block", block);
  }
  if (const auto rate = figure(asked, "fqrate"); rate > 0) options["fq-rate"] = rate_text(*rate);
  const auto congestion = string_of(member(member(test, "end"), "sender_tcp_congestion"));
  if (!congestion.empty() && congestion != "cubic") options["congestion"] = congestion;
  return options;
}

// These part the tests of one file and title. They must not stand in the way of comparing two
// adapters, each of which has an address and an MTU of its own.
Settings circumstances_of(const Json& test, const Workload& workload) {
  Settings circumstances;
  set_address(circumstances, test, "client");
  set_number(circumstances, "path-mss", figure(member(test, "start"), "tcp_mss_default"));
  set_number(circumstances, "seconds", workload.seconds);
  for (const char* name : {"bytes", "blocks", "omit"}) {
    set_number(circumstances, name, figure(asked_of(test), name));
  }
  return circumstances;
}

double to_digits(double value, int digits) {
  const double unit = std::pow(10, std::floor(std::log10(value)) + 1 - digits);
  return std::round(value / unit) * unit;
}

// Whether most of the sender's intervals had its mean rate, give or take `slack` bytes.
bool kept_pace(const Flow& flow, double bytes_per_second, double slack) {
  const auto on_pace = [&](const Interval& interval) {
    const double due = bytes_per_second * interval.seconds;
    return std::abs(static_cast<double>(interval.bytes) - due) <= due * pacing_error + slack;
  };
  return 2 * std::ranges::count_if(flow.intervals, on_pace) >= std::ssize(flow.intervals);
}

// Older versions do not record -b, so it is told from what each stream sent. 0 stands for none.
class RateGuesser {
 public:
  double guess(const Json& test, const Iperf3Output& output) {
    const auto& flow = output.to_server ? output.to_server : output.from_server;
    if (!flow) return 0;
    const bool udp = output.workload.protocol == "udp";
    const Json& sent = member(member(test, "end"), "sum_sent");
    const double seconds = figure(sent, "seconds") > 0 ? *figure(sent, "seconds") : flow->seconds;
    const double block = figure(asked_of(test), "blksize").value_or(0);
    const double streams = std::max(output.workload.streams.value_or(1), 1U);
    const double bytes = udp ? static_cast<double>(flow->offered_packets.value_or(0)) * block
                             : figure(sent, "bytes").value_or(0);
    const double rate = 8 * bytes / seconds / streams;
    if (!std::isnormal(rate)) return 0;
    const bool steady = kept_pace(*flow, bytes / seconds, block * streams);
    if (udp) return steady || !flow->intervals_from_sender ? udp_target(rate) : 0;
    // TCP is seldom paced, and finds a steady rate anyway. So only an exact round one counts.
    const double round = to_digits(rate, 1);
    const bool exact = std::abs(rate - round) <= round / 2000 + 8 * block / seconds;
    const bool easy = steady && !flow->intervals.empty() && flow->retransmits.value_or(0) == 0;
    return exact && easy ? round : 0;
  }

 private:
  double udp_target(double rate) {
    const auto is_near = [&](double other) { return std::abs(rate / other - 1) <= pacing_error; };
    for (const double usual : {default_udp_rate, to_digits(rate, 1)}) {
      if (is_near(usual)) return usual;
    }
    // Repeats may lie on both sides of where the rounding turns.
    const auto earlier = std::ranges::find_if(rates_, is_near);
    return to_digits(earlier != rates_.end() ? *earlier : rates_.emplace_back(rate), 2);
  }

  std::vector<double> rates_;
};

// The tests of one title and workload, by their place in the file.
using Family = std::vector<std::size_t>;

void add_circumstances(const Family& family, std::span<const Json> tests,
                       std::span<Iperf3Output> outputs) {
  std::set<Settings> kinds;
  for (const std::size_t i : family) kinds.insert(circumstances_of(tests[i], outputs[i].workload));
  const auto is_common = [&](const auto& entry) {
    return std::ranges::all_of(
        kinds, [&](const Settings& kind) { return std::ranges::count(kind, entry) != 0; });
  };
  Settings common = *kinds.begin();
  std::erase_if(common, std::not_fn(is_common));
  for (const std::size_t i : family) {
    for (const auto& [name, value] : circumstances_of(tests[i], outputs[i].workload)) {
      if (!common.contains(name)) outputs[i].workload.parameters[name] = value;
    }
  }
}

// A failed test has not told all about itself, and belongs with the good ones that it agrees with.
void place_failures(const Family& family, std::span<Iperf3Output> outputs) {
  std::map<Settings, Settings> told_early;
  for (const std::size_t i : family) {
    if (!outputs[i].failure.empty()) continue;
    const Settings& all = outputs[i].workload.parameters;
    Settings early = all;
    for (const char* late : {"congestion", "rate"}) {
      early.erase(late);
      told_early.emplace(early, all);
    }
  }
  for (const std::size_t i : family) {
    Settings& own = outputs[i].workload.parameters;
    if (!outputs[i].failure.empty() && told_early.contains(own)) own = told_early.at(own);
  }
}

}  // namespace

void fill_parameters(std::span<const Json> tests, std::span<Iperf3Output> outputs) {
  std::map<std::pair<std::string, std::string>, Family> families;
  RateGuesser guesser;
  for (std::size_t i = 0; i < tests.size(); ++i) {
    Workload& workload = outputs[i].workload;
    workload.parameters = options_of(tests[i], workload);
    auto rate = target_rate(tests[i]);
    if (!rate) rate = guesser.guess(tests[i], outputs[i]);
    if (rate > 0) workload.parameters["rate"] = rate_text(*rate);
    families[{outputs[i].title, workload.name}].push_back(i);
  }
  for (const auto& [key, family] : families) {
    add_circumstances(family, tests, outputs);
    place_failures(family, outputs);
  }
}

}  // namespace usbeth::result
