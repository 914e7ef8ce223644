// TCP, and round trips with or without it.
//
// iperf3 makes the traffic and says whether it failed, but the bytes come from the kernel's own
// count for each connection, read together with the machine's counters. Each direction has a
// client and a server of its own, so that old servers, which lack --bidir, can do duplex.
//
// A test that runs to its end also tells the server's retransmits. Where those are not wanted, or
// the window might not fit, iperf3 is given ample time and stopped after the window.
//
// More streams than one test can have are shared between the two servers.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <list>

#include "host/open_sockets.hpp"
#include "result/iperf3.hpp"
#include "rig/clients.hpp"
#include "rig/off_the_interrupt.hpp"
#include "rig/tcp_streams.hpp"
#include "rig/traffic.hpp"

namespace usbeth::rig {
namespace {

constexpr double connect_seconds = 20;
constexpr double results_seconds = 30;
constexpr double ample_seconds = 120;
constexpr unsigned most_header_bytes = 100;  // IPv6, and TCP with every option

[[noreturn]] void throw_ended_early(const Trial& trial) {
  trial.overloaded = true;
  throw FalseStart("iperf3 ended before the window did");
}

std::optional<unsigned> cpu_for(const Step& step, bool sends) {
  const Placement& placement = step.placement;
  const bool is_second = !sends && step.load.tx;
  return is_second && placement.second_iperf_cpu ? placement.second_iperf_cpu : placement.iperf_cpu;
}

// One iperf3 test.
class TcpClient {
 public:
  TcpClient(const Trial& trial, bool sends, unsigned port, unsigned streams, double duration)
      : trial_(trial),
        port_(port),
        streams_(streams),
        child_(command(sends, duration), cpu_for(trial.step, sends)) {}

  bool connected() {
    if (!child_.running()) {
      if (const auto failure = iperf3_failure(child_); !failure.empty()) throw FalseStart(failure);
      throw_ended_early(trial_);
    }
    if (host::sockets_of(child_.pid()).size() <= streams_) return false;
    const Container::Inside inside(trial_.container);
    read_ = find_tcp_streams(child_.pid(), trial_.step.load.ipv6, port_);
    const TcpStreams streams = read_();
    if (streams.size() != streams_) return false;
    // Some cards take frames beyond their MTU, so a large ping gets through where TCP stays small.
    const unsigned segment = streams.begin()->second.segment_bytes;
    if (trial_.container == nullptr && trial_.step.placement.mtu > segment + most_header_bytes) {
      throw Skipped(
          fmt::format("TCP keeps to segments of {} bytes; raise the far end's MTU", segment));
    }
    return true;
  }

  TcpStreams read() const { return read_(); }

  // Waits for its end, and returns what the server sent. Throws Error if iperf3 failed.
  std::optional<result::Flow> finish() {
    if (!child_.wait(results_seconds)) throw Error("iperf3 did not end; the link may have stalled");
    if (const auto failure = iperf3_failure(child_); !failure.empty()) throw Error(failure);
    return result::read_iperf3(child_.output()).from_server;
  }

 private:
  Argv command(bool sends, double duration) const {
    Load load = trial_.step.load;
    load.streams = streams_;
    const double omit = std::floor(load.warm_up);
    Argv words = iperf3_client(trial_.server(), port_, trial_.interface());
    append(words, tcp_options(load, omit, duration - omit, sends ? 0 : load.mbit.value_or(0)));
    if (!sends) words.emplace_back("-R");
    if (sends && trial_.step.zero_copy) words.emplace_back("-Z");
    return words;
  }

  const Trial& trial_;
  unsigned port_;
  unsigned streams_;
  Child child_;
  std::function<TcpStreams()> read_;
};

// All the streams of one direction.
class TcpDirection {
 public:
  TcpDirection(const Trial& trial, bool sends, unsigned port, double duration, result::Flow& flow)
      : trial_(trial), load_(trial.step.load), sends_(sends), flow_(flow) {
    const unsigned all = load_.streams.value();
    const unsigned second = all > streams_per_server ? all / 2 : 0;
    const Container::Inside inside(trial.container);
    clients_.emplace_back(trial, sends, port, all - second, duration);
    if (second > 0) clients_.emplace_back(trial, sends, port + 1, second, duration);
    if (!sends && load_.mbit > 0U) flow.target_bits_per_second = *load_.mbit * 1e6;
  }

  bool connected() { return std::ranges::all_of(clients_, &TcpClient::connected); }

  // Updates the flow from the kernel's counters.
  void sample() {
    const auto read = [&] {
      TcpStreams all;
      for (const TcpClient& client : clients_) all.merge(client.read());
      return all;
    };
    const auto [streams, at] = read_at_one_time(read, now, load_.seconds / 100);
    if (streams.size() != *load_.streams) {
      finish();
      throw_ended_early(trial_);
    }
    if (first_.empty()) {
      first_ = streams;
      opened_ = at;
      return;
    }
    const double seconds = at - opened_;
    result::Count bytes = 0;
    result::Count retransmits = 0;
    flow_.stream_bits_per_second.clear();
    for (const auto& [socket, stream] : streams) {
      const TcpStream& before = first_[socket];
      const result::Count own = sends_ ? stream.bytes_acknowledged - before.bytes_acknowledged
                                       : stream.bytes_received - before.bytes_received;
      bytes += own;
      retransmits += stream.retransmits - before.retransmits;
      flow_.stream_bits_per_second.push_back(static_cast<double>(own) * 8 / seconds);
    }
    flow_.intervals.push_back({flow_.seconds, seconds - flow_.seconds, bytes - flow_.bytes});
    flow_.bytes = bytes;
    flow_.seconds = seconds;
    if (sends_) flow_.retransmits = retransmits;
  }

  // Waits for its end. Throws Error if iperf3 failed.
  void finish() {
    for (TcpClient& client : clients_) {
      // Only the sender knows them.
      if (const auto told = client.finish()) flow_.retransmits = told->retransmits;
    }
  }

 private:
  const Trial& trial_;
  const Load& load_;
  bool sends_;
  result::Flow& flow_;
  std::list<TcpClient> clients_;
  TcpStreams first_;
  double opened_ = 0;
};

Child start_ping(const Trial& trial) {
  return Child(
      ping_client(trial.server(), trial.subject.ip_interface(), pings_in(trial.step.load)));
}

}  // namespace

void run_tcp(const Trial& trial, result::Run& run) {
  const Load& load = trial.step.load;
  const bool open_ended = trial.overloaded || !runs_out(trial.step);
  const double run_out = open_ended ? ample_seconds : tcp_run_out;
  const double duration = std::ceil(load.warm_up + load.seconds + run_out);
  std::list<TcpDirection> ways;
  if (load.tx) ways.emplace_back(trial, true, trial.options.port, duration, run.tx.emplace());
  if (load.rx)
    ways.emplace_back(trial, false, trial.options.port + (load.tx ? 1 : 0), duration,
                      run.rx.emplace());

  double none_had_begun = now();
  const auto all_connected = [&] {
    const double at = now();
    std::size_t count = 0;
    for (TcpDirection& way : ways) count += way.connected() ? 1U : 0U;
    if (count == 0) none_had_begun = at;
    return count == ways.size();
  };
  if (const OffTheInterrupt placed(trial.meter->target());
      !wait_until(connect_seconds, all_connected)) {
    throw Error("iperf3 could not open its streams");
  }
  std::optional<RequestMeter> requests;
  if (load.connections) requests.emplace(trial, trial.step.placement.iperf_cpu);
  warm_up(trial);

  double closed = 0;
  const auto measure = [&] {
    measure_window(trial, run, load.seconds, [&] {
      for (TcpDirection& way : ways) way.sample();
      if (requests) requests->sample();
      closed = now();
    });
  };
  if (load.ping) {
    Child ping = start_ping(trial);
    measure();
    finish_ping(ping, trial, run);
  } else {
    measure();
  }
  if (requests) requests->finish(run);
  for (TcpDirection& way : ways) {
    if (!open_ended) way.finish();
  }
  if (closed > none_had_begun + duration) throw_ended_early(trial);
  if ((run.tx ? run.tx->bytes : 0) + (run.rx ? run.rx->bytes : 0) == 0) {
    throw Error("nothing was delivered within the window");
  }
}

void run_idle(const Trial& trial, result::Run& run) {
  Child ping = start_ping(trial);
  measure_window(trial, run, trial.step.load.seconds);
  finish_ping(ping, trial, run);
}

}  // namespace usbeth::rig
