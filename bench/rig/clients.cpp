#include "rig/clients.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "host/fields.hpp"
#include "netlink/ethtool.hpp"
#include "result/iperf3.hpp"
#include "rig/text.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {
namespace {

constexpr double probe_seconds = 30;
constexpr unsigned probe_tries = 3;

}  // namespace

Argv iperf3_client(const std::string& server, unsigned port, const std::string& interface) {
  Argv command{"iperf3", "-c", server, "-p", std::to_string(port), "-J"};
  if (!interface.empty()) append(command, {"--bind-dev", interface, "--connect-timeout", "4000"});
  return command;
}

Argv tcp_options(const Load& load, double omit, double seconds, unsigned mbit) {
  const unsigned streams = load.streams.value_or(1);
  Argv options{"-P", std::to_string(streams), "-t", std::to_string(std::lround(seconds))};
  if (omit >= 1) append(options, {"-O", std::to_string(std::lround(omit))});
  if (mbit == 0) return options;
  // The limit is for each stream. Blocks of 10 ms keep a slow one from coming in bursts.
  const std::uint64_t each = std::uint64_t{mbit} * 1000000 / streams;
  const auto block = std::clamp<std::uint64_t>(each / 800, 1448, 131072);
  append(options, {"-b", std::to_string(each), "-l", std::to_string(block)});
  return options;
}

std::string iperf3_failure(const Child& client) {
  const std::string output = client.output();
  const std::string failure =
      output.empty() ? client.last_error() : result::read_iperf3(output).failure;
  return failure.empty() || failure.starts_with("iperf3") ? printable(failure)
                                                          : "iperf3: " + printable(failure);
}

Argv probe_options(bool udp) {
  Argv options{"-k", "2", "-l", "100", "--get-server-output"};
  if (udp) options.emplace_back("-u");
  return options;
}

Probe probe(const Argv& command) {
  Probe found;
  // A server stops listening for a moment after each test.
  for (unsigned tries = 0; tries < probe_tries; ++tries) {
    if (tries > 0) pause(0.3);
    const double began = now();
    Child client(command);
    if (!client.wait(probe_seconds)) return {fmt::format("no answer within {} s", probe_seconds)};
    // So short a test may end before the server has counted anything, which is no failure.
    const std::string output = client.output();
    if (output.find("\"sum") != std::string::npos &&
        output.find("\"error\"") == std::string::npos) {
      const std::size_t server = std::min(output.find("\"server_output_"), output.size());
      return {.server_version = iperf3_version_in(output.substr(server))};
    }
    found.failure = iperf3_failure(client);
    if (now() - began > 2) break;
  }
  return found;
}

std::string iperf3_version_in(std::string_view text) {
  const std::size_t found = text.find("iperf 3");
  if (found == std::string_view::npos) return {};
  text.remove_prefix(found + 6);
  return std::string(text.substr(0, text.find_first_not_of("0123456789.")));
}

Argv ping_client(const std::string& server, const std::string& interface, unsigned count) {
  Argv command{"ping", "-n", "-c", std::to_string(count), "-W", "1"};
  // Some builds of BusyBox take only whole seconds, and can still send a single ping.
  if (count > 1) append(command, {"-i", fmt::to_string(ping_interval)});
  if (!interface.empty()) append(command, {"-I", interface});
  command.push_back(server);
  return command;
}

result::RoundTrips read_ping(std::string_view output) {
  result::RoundTrips trips;
  for (const auto& line : split(output, '\n')) {
    const std::size_t time = line.find(" time=");
    if (time != std::string::npos && line.find("DUP!") == std::string::npos) {
      trips.samples_ms.push_back(std::strtod(line.c_str() + time + 6, nullptr));
    }
  }
  trips.sent = host::number_in(word_near(output, "transmitted,", -2));
  return trips;
}

Argv trafgen_command(const std::string& interface, unsigned per_second, unsigned seconds) {
  // The source port changes, as in mirrored traffic, so that no driver can coalesce them.
  // Left to itself, trafgen would retune the far end.
  Argv command{"timeout", "-s", "INT", std::to_string(seconds + 1)};
  append(command, {"trafgen", "--no-sock-mem", "--notouch-irq", "--cpus", "1", "--dev", interface});
  append(command, {"--rate", fmt::format("{}pps", per_second)});
  append(command, {"--num", std::to_string(std::uint64_t{per_second} * seconds)});
  command.emplace_back(
      "{ eth(da=02:00:00:00:be:ef), ipv4(sa=198.18.255.1, da=198.18.255.2), udp(sp=dinc(), dp=9), "
      "fill(0, 18) }");
  return command;
}

std::optional<result::Count> read_trafgen(std::string_view output) {
  // Its summary starts with "N packets outgoing".
  return host::number_in(word_near(output, "outgoing", -2));
}

std::optional<result::Count> read_pause_frames_received(std::string_view statistics) {
  netlink::Statistics counters;
  for (const auto line : host::lines_of(statistics)) {
    const auto words = host::split(line, ":");
    const auto count = words.size() == 2 ? host::number_in(words[1]) : std::nullopt;
    if (count) counters[std::string(words[0])] = *count;
  }
  return netlink::pause_frames_in(counters).received;
}

}  // namespace usbeth::rig
