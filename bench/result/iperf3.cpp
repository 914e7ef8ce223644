// What counts is what the receiver got. iperf3 tells that in `end.sum_received`, except for UDP
// before 3.11, whose only sum pairs the sender's bytes with the receiver's loss. Its exit status
// proves nothing, so a test is good only with no error, a whole `end`, and the length asked for.
#include "result/iperf3.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>
#include <utility>

#include "base/strings.hpp"
#include "result/iperf3_json.hpp"
#include "result/iperf3_parameters.hpp"
#include "usbeth/encoding.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::result {
namespace {

std::optional<Count> rounded(std::optional<double> value) {
  return value ? std::optional(static_cast<Count>(std::llround(*value))) : std::nullopt;
}

Workload workload_of(const Json& asked) {
  Workload workload;
  workload.protocol = lower_case(string_of(member(asked, "protocol")));
  workload.streams = rounded(figure(asked, "num_streams"));
  if (workload.protocol == "udp") workload.payload_bytes = rounded(figure(asked, "blksize"));
  const bool by_size = figure(asked, "bytes") > 0 || figure(asked, "blocks") > 0;
  if (!by_size && figure(asked, "duration") > 0) workload.seconds = figure(asked, "duration");
  workload.warm_up_seconds = figure(asked, "omit");
  return workload;
}

// Where one direction's figures are.
struct Direction {
  std::string suffix;
  std::span<const Json> streams;
  bool sent_by_writer = false;
};

std::vector<Interval> intervals_of(const Json& test, const Direction& direction) {
  std::vector<Interval> intervals;
  double start = 0;
  for (const Json& interval : elements(member(test, "intervals"))) {
    const Json& sum = member(interval, "sum" + direction.suffix);
    const auto bytes = rounded(figure(sum, "bytes"));
    auto seconds = figure(sum, "seconds");
    if (member(sum, "omitted") == true || !bytes || !(seconds > 0)) continue;
    // Before 3.14 the first interval after -O can claim the last omitted one's time too.
    if (const auto end = figure(sum, "end"); intervals.empty() && end > 0)
      seconds = std::min(seconds, end);
    intervals.push_back({start, *seconds, *bytes});
    start += *seconds;
  }
  return intervals;
}

// Before 3.11 only the receiver's own intervals tell how much it got.
std::optional<Count> bytes_in_intervals(const Flow& flow) {
  double seconds = 0;
  Count bytes = 0;
  for (const Interval& interval : flow.intervals) {
    seconds += interval.seconds;
    bytes += interval.bytes;
  }
  const bool whole = !flow.intervals_from_sender && seconds >= 0.95 * flow.seconds;
  return whole ? std::optional(bytes) : std::nullopt;
}

// iperf3 counts gaps in the datagrams' numbers. By version, that takes in late datagrams and those
// lost during -O, misses a loss that lasts to the end, or is simply 0. So the bytes have the say.
void correct_loss(Flow& flow, std::optional<Count> highest_number) {
  const Count offered = flow.offered_packets.value_or(0);
  const Count arrived = flow.packets.value_or(0);
  if (offered == 0 || !flow.lost_packets) return;
  const auto missing_of = [&](Count sent) { return sent - std::min(sent, arrived); };
  const Count missing = missing_of(offered);
  const Count gaps = missing_of(highest_number.value_or(0));
  const Count lost = std::min(std::max(*flow.lost_packets, gaps), missing);
  // The last datagrams may still be on their way when the receiver stops counting.
  const double in_flight = static_cast<double>(offered) * std::min(0.02, 0.2 / flow.seconds) + 1;
  flow.lost_packets = static_cast<double>(missing - lost) > in_flight ? missing : lost;
}

void add_udp(Flow& flow, const Json& sent, const Json& received, bool has_receiver_sum,
             const Workload& workload) {
  const double datagram_bytes = workload.payload_bytes.value_or(0);
  const auto packets = figure(received, "packets");
  const auto lost = figure(received, "lost_packets");
  if (figure(sent, "bytes") > 0) flow.offered_bytes = rounded(figure(sent, "bytes"));
  const auto counted = has_receiver_sum ? flow.bytes : bytes_in_intervals(flow);
  if (counted) {
    flow.bytes = *counted;
  } else {
    if (!(packets > 0) || !lost) throw Error("the receiver counted no datagram");
    const double offered =
        flow.offered_bytes ? static_cast<double>(*flow.offered_bytes) : *packets * datagram_bytes;
    flow.bytes = *rounded(offered * std::max(0.0, 1 - *lost / *packets));
  }
  flow.lost_packets = rounded(lost);
  flow.jitter_ms = figure(received, "jitter_ms");
  if (datagram_bytes < 1) return;
  flow.packets = rounded(static_cast<double>(flow.bytes) / datagram_bytes);
  flow.offered_packets = flow.offered_bytes
                             ? rounded(static_cast<double>(*flow.offered_bytes) / datagram_bytes)
                             : rounded(packets);
  // After -O the two ends count from different datagrams. Before 3.11 `packets` is the sender's.
  const bool numbered = has_receiver_sum && !(workload.warm_up_seconds > 0);
  correct_loss(flow, numbered ? rounded(packets) : std::nullopt);
}

Flow flow_of(const Json& test, const Workload& workload, const Direction& direction) {
  const Json& end = member(test, "end");
  const bool udp = workload.protocol == "udp";
  const bool has_receiver_sum = !udp || end.contains("sum_received");
  const Json& sent = member(end, (has_receiver_sum ? "sum_sent" : "sum") + direction.suffix);
  const Json& received =
      member(end, (has_receiver_sum ? "sum_received" : "sum") + direction.suffix);
  const double sent_seconds = figure(sent, "seconds").value_or(0);
  const auto bytes = rounded(figure(received, "bytes"));

  Flow flow;
  flow.seconds = figure(received, "seconds") > 0 ? *figure(received, "seconds") : sent_seconds;
  if (!bytes || flow.seconds <= 0)
    throw Error("iperf3 printed no totals, so the test did not finish");
  if (const double lasted = std::max(flow.seconds, sent_seconds);
      lasted < 0.9 * workload.seconds.value_or(0)) {
    throw Error(fmt::format("the test ended after {:.1f} s of {:g}", lasted, *workload.seconds));
  }
  flow.bytes = *bytes;
  flow.intervals = intervals_of(test, direction);
  flow.intervals_from_sender = direction.sent_by_writer;
  if (udp) {
    add_udp(flow, sent, received, has_receiver_sum, workload);
  } else if (flow.bytes == 0) {
    throw Error(fmt::format("nothing was received, of {:.0f} bytes sent",
                            figure(sent, "bytes").value_or(0)));
  }
  flow.retransmits = rounded(figure(sent, "retransmits"));
  for (const Json& stream : direction.streams) {
    // A UDP stream's own rate is the sender's.
    if (const auto rate = figure(member(stream, "receiver"), "bits_per_second"))
      flow.stream_bits_per_second.push_back(*rate);
  }
  if (const auto each = target_rate(test); each > 0) {
    flow.target_bits_per_second = *each * workload.streams.value_or(1);
  }
  return flow;
}

Iperf3Output read_test(const Json& test) {
  const Json& start = member(test, "start");
  const Json& asked = member(start, "test_start");
  const Json& end = member(test, "end");
  const bool by_server = start.contains("accepted_connection");
  const bool both_ways =
      end.contains("sum_received_bidir_reverse") || end.contains("sum_bidir_reverse");
  const bool reverse = figure(asked, "reverse") > 0;

  Iperf3Output output;
  output.version = string_of(member(start, "version"));
  if (output.version.starts_with("iperf ")) output.version.erase(0, 6);
  output.title = string_of(member(test, "title"));
  output.cookie = string_of(member(start, "cookie"));
  output.workload = workload_of(asked);
  for (const Json& connection : elements(member(start, "connected"))) {
    const std::string address = string_of(member(connection, "remote_host"));
    output.workload.ipv6 =
        address.find(':') != std::string::npos && !address.starts_with("::ffff:");
  }
  if (!output.workload.protocol.empty()) {
    output.workload.name =
        output.workload.protocol + (both_ways || figure(asked, "bidir") > 0 ? "-duplex"
                                    : reverse                               ? "-rx"
                                                                            : "-tx");
  }
  try {
    if (test.contains("error")) {
      const std::string error = string_of(test["error"]);
      throw Error(error.empty() ? "iperf3 failed and gave no reason" : error);
    }
    if (by_server && (reverse || both_ways)) {
      throw Error("a server does not tell what its client received; use the client's output");
    }
    const auto streams = elements(member(end, "streams"));
    const std::size_t forward = both_ways ? streams.size() / 2 : streams.size();
    Flow first =
        flow_of(test, output.workload, {"", streams.first(forward), !by_server && !reverse});
    if (both_ways)
      output.from_server =
          flow_of(test, output.workload, {"_bidir_reverse", streams.subspan(forward), false});
    (reverse && !both_ways ? output.from_server : output.to_server) = std::move(first);
  } catch (const Error& error) {
    output.failure = error.what();
  }
  return output;
}

// Puts the events of --json-stream together into the objects that -J would print.
std::vector<Json> whole_tests(std::vector<Json> objects) {
  std::vector<Json> tests;
  bool streaming = false;
  for (Json& object : objects) {
    const std::string event = string_of(member(object, "event"));
    if (member(object, "start").is_object() &&
        (object.contains("intervals") || object.contains("error"))) {
      // --json-stream-full-output repeats the test after its events.
      if (std::exchange(streaming, false)) tests.pop_back();
      tests.push_back(std::move(object));
    } else if (object.contains("data") &&
               (event == "start" || event == "interval" || event == "end" || event == "error")) {
      if (!std::exchange(streaming, true) || event == "start" || tests.back().contains(event)) {
        tests.push_back(Json::object());
      }
      if (event == "interval") {
        tests.back()["intervals"].push_back(std::move(object["data"]));
      } else {
        tests.back()[event] = std::move(object["data"]);
      }
    }
  }
  return tests;
}

}  // namespace

std::vector<Iperf3Output> iperf3_tests(Documents documents) {
  const std::vector<Json> tests = whole_tests(std::move(documents.objects));
  std::vector<Iperf3Output> outputs(tests.size());
  std::ranges::transform(tests, outputs.begin(), read_test);
  fill_parameters(tests, outputs);
  if (!outputs.empty() && !documents.damage.empty())
    outputs.push_back({.failure = documents.damage});
  return outputs;
}

Iperf3Output read_iperf3(std::string_view output) {
  const std::string text = to_utf8(output);
  Documents documents = find_documents(text);
  const std::string damage = documents.damage;
  std::vector<Iperf3Output> tests = iperf3_tests(std::move(documents));
  if (!tests.empty()) return std::move(tests.front());
  if (!damage.empty()) return {.failure = "in iperf3's output, " + damage};
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string::npos) return {.failure = "iperf3 printed nothing"};
  const std::size_t length = std::min<std::size_t>(text.find_first_of("\r\n", first) - first, 200);
  return {.failure = "iperf3 printed no result, but: " + printable(text.substr(first, length))};
}

}  // namespace usbeth::result
