// A UDP test with an iperf3 server, whose datagrams the caller sends or receives. iperf3's own
// client makes a system call for each, and cannot stop within a second.
#pragma once

#include <cstdint>

#include "client/peer.hpp"

namespace usbeth::client {

struct Datagrams {
  bool sends = false;  // from this machine
  unsigned payload_bytes = 0;
  double bits_per_second = 0;  // 0 is no limit
  bool offload = false;        // UDP_SEGMENT, or UDP_GRO
};

// Each datagram starts with its time, and then has its number, from 1, in network order.
inline constexpr std::size_t datagram_number_at = 8;

struct DatagramCount {
  std::uint64_t received = 0;
  std::uint64_t highest_number = 0;
};

class Iperf3Session {
 public:
  // Starts a test that may last that long. Throws Error, as when the server is busy.
  Iperf3Session(const Peer& peer, const Datagrams& datagrams, double seconds);

  const Fd& stream() const { return stream_; }
  // Returns once the server has stopped counting.
  void end();
  // Call it after end(). It tells what the server received.
  DatagramCount exchange_results();

 private:
  void expect(signed char state) const;

  unsigned payload_bytes_;
  Fd control_;
  Fd stream_;
};

}  // namespace usbeth::client
