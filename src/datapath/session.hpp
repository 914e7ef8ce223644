// One opening of an adapter: its transport, its chip, and the traffic while the link is up.
//
// Register access blocks the loop. Most of it happens while no traffic flows, and transfers that
// finish meanwhile wait in the transport. During the rest, the session keeps frames moving itself.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "datapath/counters.hpp"
#include "datapath/fault.hpp"
#include "datapath/receiver.hpp"
#include "datapath/transmitter.hpp"
#include "datapath/watchdog.hpp"
#include "usbeth/chip_family.hpp"

namespace usbeth::datapath {

// A failure of the adapter is thrown as Fault or UsbError. After that, only the remedies are of
// use.
class Session {
 public:
  // Fills in the buffer mode, if it is left open. `feed` refills the queue and calls send().
  Session(std::unique_ptr<Transport> transport, const ChipFamily& family, Options& options,
          FrameSink& sink, net::SendQueue& queue, Counters& counters, std::function<void()> feed);
  // Stops the receiver and the chip, and resets an adapter that has failed or does not answer.
  ~Session();

  Transport& transport() { return *transport_; }
  const ChipTraits& traits() const { return chip_->traits(); }
  const LinkState& link() const { return link_; }
  Receiver& receiver() { return receiver_; }
  Transmitter& transmitter() { return transmitter_; }
  bool starved() const { return transmitter_.starved(); }
  bool sending() const { return transmitter_.in_flight() != 0; }

  // Returns the chip's own address. configure() must follow.
  std::optional<MacAddress> start();
  void configure(const MacSettings& settings);

  // Handles finished transfers.
  void service();
  // The same without the loop's help.
  void poll();
  // Lengthens the chip's receive timer, until a tick passes without this call.
  void gather_for_stream();
  void send(TimePoint now) { transmitter_.pump(now); }
  // The link's reports, its polling, and the watchdog.
  void tick();
  // A packet that the last tick wants sent, or an empty one.
  std::vector<std::uint8_t> take_question() { return std::exchange(question_, {}); }
  void read_chip_counters();

  // Cancels everything. Never throws.
  void halt();
  // A transfer that halt() could not cancel finishes later, and wakes the loop until collected.
  void collect_while_halted();
  // A transfer was cut short, so the chip and we disagree on where the next record starts.
  bool torn() const { return torn_; }
  void clear_halts();
  void restart_mac();
  void reset_device();
  // No remedy has worked so far, and none will be tried.
  void give_up() { failed_ = true; }

 private:
  std::array<std::uint8_t, 3> endpoints() const {
    return {traits().tx_endpoint, traits().rx_endpoint, traits().link_endpoint};
  }
  void collect();
  void add_chip_counters();
  void throw_noted_fault();
  void while_frames_move(const std::function<void()>& access_registers);
  void note_failure(const Transfer& transfer, Activity activity);
  void listen_for_link();
  void check_link();
  void raise_link(const LinkState& link);
  void lower_link();
  void empty_chip();
  void start_traffic();

  std::unique_ptr<Transport> transport_;
  std::unique_ptr<Chip> chip_;
  Counters& counters_;
  std::function<void()> feed_;
  Receiver receiver_;
  Transmitter transmitter_;
  Transfer& report_;
  bool listening_ = false;
  bool link_in_doubt_ = false;
  bool started_ = false;
  bool failed_ = false;
  bool torn_ = false;
  bool gathering_ = false;
  bool stream_seen_ = false;
  std::optional<Fault> fault_;
  MacSettings settings_;
  LinkState link_;
  Watchdog watchdog_;
  std::vector<std::uint8_t> question_;
  unsigned ticks_ = 0;
};

}  // namespace usbeth::datapath
