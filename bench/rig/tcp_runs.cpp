// TCP, and round trips with or without it.
//
// iperf3 makes the traffic and says whether it failed, but the bytes come from the kernel's own
// count for each connection, read together with the machine's counters. Each direction has a
// client and a server of its own, so that old servers, which lack --bidir, can do duplex.
//
// A test that runs to its end also tells the server's retransmits. Where those are not wanted, or
// the window might not fit, iperf3 is given ample time and stopped after the window.

#include <fmt/core.h>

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

class TcpClient {
 public:
  TcpClient(const Trial& trial, bool sends, unsigned port, double duration, result::Flow& flow)
      : trial_(trial),
        load_(trial.step.load),
        sends_(sends),
        port_(port),
        flow_(flow),
        child_(command(trial, duration), cpu_for(trial.step, sends)) {
    if (!sends && load_.mbit > 0U) flow.target_bits_per_second = *load_.mbit * 1e6;
  }

  bool connected() {
    if (!child_.running()) {
      if (const auto failure = iperf3_failure(child_); !failure.empty()) throw FalseStart(failure);
      throw_ended_early(trial_);
    }
    if (host::sockets_of(child_.pid()).size() <= *load_.streams) return false;
    read_ = find_tcp_streams(child_.pid(), load_.ipv6, port_);
    const TcpStreams streams = read_();
    if (streams.size() != *load_.streams) return false;
    // Some cards take frames beyond their MTU, so a large ping gets through where TCP stays small.
    const unsigned segment = streams.begin()->second.segment_bytes;
    if (trial_.step.placement.mtu > segment + most_header_bytes) {
      throw Skipped(
          fmt::format("TCP keeps to segments of {} bytes; raise the far end's MTU", segment));
    }
    return true;
  }

  // Updates the flow from the kernel's counters.
  void sample() {
    const auto [streams, at] = read_at_one_time(read_, now, load_.seconds / 100);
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
    if (!child_.wait(results_seconds)) throw Error("iperf3 did not end; the link may have stalled");
    if (const auto failure = iperf3_failure(child_); !failure.empty()) throw Error(failure);
    // Only the sender knows them.
    const auto told = result::read_iperf3(child_.output()).from_server;
    if (told) flow_.retransmits = told->retransmits;
  }

 private:
  Argv command(const Trial& trial, double duration) const {
    const double omit = std::floor(load_.warm_up);
    Argv words = iperf3_client(trial.server(), port_, trial.subject.ip_interface());
    append(words, tcp_options(load_, omit, duration - omit, sends_ ? 0 : load_.mbit.value_or(0)));
    if (!sends_) words.emplace_back("-R");
    if (sends_ && trial.step.zero_copy) words.emplace_back("-Z");
    return words;
  }

  const Trial& trial_;
  const Load& load_;
  bool sends_;
  unsigned port_;
  result::Flow& flow_;
  Child child_;
  std::function<TcpStreams()> read_;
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
  std::list<TcpClient> clients;
  if (load.tx) clients.emplace_back(trial, true, trial.options.port, duration, run.tx.emplace());
  if (load.rx)
    clients.emplace_back(trial, false, trial.options.port + (load.tx ? 1 : 0), duration,
                         run.rx.emplace());

  double none_had_begun = now();
  const auto all_connected = [&] {
    const double at = now();
    std::size_t count = 0;
    for (TcpClient& client : clients) count += client.connected() ? 1U : 0U;
    if (count == 0) none_had_begun = at;
    return count == clients.size();
  };
  {
    const OffTheInterrupt placed(trial.meter->target());
    if (!wait_until(connect_seconds, all_connected)) {
      throw Error("iperf3 could not open its streams");
    }
    pause(load.warm_up);
  }

  double closed = 0;
  const auto measure = [&] {
    measure_window(trial, run, load.seconds, [&] {
      for (TcpClient& client : clients) client.sample();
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
  for (TcpClient& client : clients) {
    if (!open_ended) client.finish();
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
