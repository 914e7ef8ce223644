// UDP as a QUIC library sends and receives it: many datagrams to a system call.
#pragma once

#include <mutex>

#include "client/iperf3_session.hpp"
#include "client/worker.hpp"

namespace usbeth::client {

class DatagramFlow {
 public:
  // It flows from now on, for at most about that long. Throws Error.
  DatagramFlow(const Peer& peer, const Datagrams& datagrams, double seconds,
               std::optional<unsigned> cpu);

  // What this machine has received so far. Throws Error if the flow has failed.
  DatagramCount received();

  struct Total {
    DatagramCount at_server;
    double seconds = 0;
  };
  // Ends the flow. Throws Error.
  Total finish();

 private:
  void send(const std::stop_token& stop);
  void receive(const std::stop_token& stop);

  Datagrams datagrams_;
  Iperf3Session session_;
  double began_;
  std::mutex mutex_;
  DatagramCount received_;
  std::optional<Worker> worker_;
};

}  // namespace usbeth::client
