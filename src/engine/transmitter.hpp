// The send queue to bulk OUT. Whatever waits goes at once, so a lone frame or the end of a message
// is never held back. But only one URB that is not full may be in flight, and more frames gather
// behind it.
#pragma once

#include <memory>
#include <vector>

#include "engine/adapter.hpp"
#include "engine/counters.hpp"
#include "engine/tx_window.hpp"
#include "net/tx_source.hpp"

namespace usbeth::engine {

class Transmitter {
 public:
  Transmitter(Adapter& adapter, net::SendQueue& queue, const Options& options, unsigned link_mbit,
              unsigned mtu, Counters& counters);
  // Counts what it still holds as dropped.
  ~Transmitter();

  // Packs and submits as many URBs as the window allows. Throws Fault.
  void send(TimePoint now);
  void completed(const Transfer& transfer);

  bool sending() const { return !in_flight_.empty(); }
  // At the last send() nothing was in flight, although more than a URB of data was waiting.
  bool starved() const { return starved_; }
  const TxWindow& window() const { return window_; }

 private:
  struct Urb {
    Transfer* transfer;
    TxLoad load;
  };

  net::TxLimits limits() const;
  bool can_fill_a_transfer(const net::TxLimits& limits) const;
  bool send_one(net::TxSource& source);

  Adapter& adapter_;
  IdleUrbs& idle_;
  net::SendQueue& queue_;
  const Options& options_;
  TxCounters& counters_;
  Probes& probes_;
  std::unique_ptr<Packer> packer_;
  std::size_t longest_frame_;
  std::vector<Urb> in_flight_;  // the oldest first
  std::size_t bytes_in_flight_ = 0;
  const Transfer* short_urb_ = nullptr;
  TxWindow window_;
  bool backlog_ = false;
  bool starved_ = false;
};

}  // namespace usbeth::engine
