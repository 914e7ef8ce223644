// The send queue to bulk OUT. With nothing in flight, whatever waits goes at once, so a lone frame
// is never held back. While a URB is in flight only full ones are sent. The rest waits, as the
// adapter is busy anyway.
#pragma once

#include <vector>

#include "datapath/counters.hpp"
#include "datapath/options.hpp"
#include "datapath/tx_packer.hpp"
#include "datapath/tx_window.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::datapath {

class Transmitter {
 public:
  Transmitter(Transport& transport, const Chip& chip, net::SendQueue& queue, const Options& options,
              Counters& counters);
  ~Transmitter();

  void start(const LinkState& link, unsigned mtu);
  void stop();
  void set_offloads(const Options& options) { packer_.set_offloads(options); }
  // Throws Fault when a URB cannot be submitted.
  void pump(TimePoint now);
  void completed(const Transfer& transfer);

  std::size_t in_flight() const { return in_flight_; }
  // At the last pump() nothing was in flight, although more than a URB of data was waiting.
  bool starved() const { return starved_; }

 private:
  struct Urb {
    Transfer* transfer;
    TxLoad load;
  };

  void send_one(TimePoint now);

  Transport& transport_;
  net::SendQueue& queue_;
  TxCounters& counters_;
  Probes& probes_;
  TxPacker packer_;
  // A ring: an endpoint's transfers complete in order.
  std::vector<Urb> urbs_;
  std::size_t oldest_ = 0;
  std::size_t in_flight_ = 0;
  std::size_t bytes_in_flight_ = 0;
  TxWindow window_;
  bool running_ = false;
  bool backlog_ = false;
  bool starved_ = false;
};

}  // namespace usbeth::datapath
