// Moves frames between one adapter and one port, through link changes, faults and replugs. It names
// no chip, and makes no call that can wait for RTNL, a disk or another process.
//
// engine.cpp has the pass, run_once(). lifecycle.cpp has every change of state. All calls are made
// on the loop's thread; runner.hpp is the way in from another one.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/adapter.hpp"
#include "engine/counters.hpp"
#include "engine/moderation.hpp"
#include "engine/neighbour.hpp"
#include "engine/outbox.hpp"
#include "engine/receiver.hpp"
#include "engine/recovery.hpp"
#include "engine/transmitter.hpp"
#include "engine/watchdog.hpp"
#include "usbeth/port.hpp"

namespace usbeth::engine {

enum class State {
  absent,      // the adapter is not open; it is looked for again and again
  starting,    // its chip is being brought up
  no_link,     // the chip is up, and waits for a link
  running,     // frames move
  recovering,  // after a fault, until a remedy has worked
};

// What belongs to one period of traffic. It is made at link-up, and destroyed at link-down or at a
// fault.
struct Traffic {
  Receiver receiver;
  Transmitter transmitter;
  Moderation moderation;
};

// What the engine tells its owner. None of these may wait.
struct Events {
  std::function<void(const LinkState&)> link_changed = [](const LinkState&) {};
  // See Moderation::wants_port_thread.
  std::function<void(bool)> port_thread_wanted = [](bool) {};
  // See Outbox::is_congested. It comes at most ten times a second.
  std::function<void()> congested = [] {};
};

struct Snapshot {
  LinkState link;
  Options options;
  ChipTraits traits;
  UsbDeviceInfo device;
  std::optional<MacAddress> chip_address;
  Counters counters;
  std::deque<Incident> recoveries;
  TimePoint time;
};

class Engine {
 public:
  // Takes the adapter and brings the chip up, or throws. configure() must follow before the loop
  // runs.
  Engine(EventLoop& loop, AdapterSource& source, const ChipFamily& family, Port& port,
         const Options& options, Events events = {});
  ~Engine() { close(); }

  // The MTU must be within traits().max_mtu.
  void configure(const MacSettings& settings);
  // Starts the chip afresh with these, at the next tick.
  void set_link_options(const LinkOptions& link) { wanted_link_ = link; }
  // Takes over what `options` says of offloads and frames per URB.
  void set_offloads(const Options& options);
  void set_early_backpressure(bool on) { outbox_.set_early_backpressure(on); }
  // It is shown each received frame.
  void set_frame_listener(std::function<void(Bytes)> listener) { listener_ = std::move(listener); }
  // Packets as a port would give them, all queued before the first is sent.
  void send(std::span<const std::vector<std::uint8_t>> packets);
  // Until the next pass, the receive thread then leaves the port and the probes to the caller.
  void wait_for_receive_thread() const;
  // Asks the chip now. Otherwise its counts in counters() are up to a second old.
  void refresh_chip_counters();

  State state() const { return state_; }
  // As last reported through Events.
  const LinkState& link() const { return reported_link_; }
  const Options& options() const { return options_; }
  const ChipTraits& traits() const { return traits_; }
  const std::optional<MacAddress>& chip_address() const { return chip_address_; }
  Counters counters() const;
  Probes& probes() { return counters_.probes; }
  const std::deque<Incident>& recoveries() const { return recovery_.incidents(); }
  Snapshot snapshot() const;

 private:
  // engine.cpp
  enum class Cause { usb, port, other };
  void handle_event(Cause cause, const std::function<void()>& work = {});
  bool run_once(Cause cause);
  bool reap();
  void note_failure(const Transfer& transfer, Activity activity);
  void receive();
  void finish_transfers();
  void check_faults_and_link();
  void moderate();
  LoadSample sample_load() const;
  void sleep_for_batch(TimePoint began, std::uint64_t urbs_before);
  void watch_port(Cause cause);
  void while_frames_move(const std::function<void()>& access_registers);

  // lifecycle.cpp
  bool is_working() const { return state_ == State::no_link || state_ == State::running; }
  void open();
  void start_chip();
  void close();
  void tick();
  void watch_chip();
  void check_link();
  void raise_link(const LinkState& link);
  void lower_link();
  void start_traffic();
  void end_traffic();
  void empty_chip();
  void add_chip_counters();
  void report_link(const LinkState& link);
  void halt();
  void recover_from(const Fault& fault);
  void apply(Remedy remedy);

  EventLoop& loop_;
  AdapterSource& source_;
  const ChipFamily& family_;
  Port& port_;
  Options options_;
  Events events_;
  Counters counters_;
  Outbox outbox_{counters_};
  std::function<void(Bytes)> listener_;

  State state_ = State::absent;
  std::unique_ptr<Adapter> adapter_;  // unless absent
  std::unique_ptr<ReceiveThread> receive_thread_;
  std::unique_ptr<Traffic> traffic_;  // while running, and until its URBs are back
  // These outlast an adapter that has gone.
  ChipTraits traits_;
  UsbDeviceInfo device_;
  std::optional<MacAddress> chip_address_;
  std::optional<MacSettings> settings_;
  LinkOptions wanted_link_ = options_.chip.link;

  LinkState link_;  // what the chip is set up for
  LinkState reported_link_;
  bool port_thread_wanted_ = false;
  TimePoint next_congestion_report_;
  Duration time_not_spinning_{};

  // What reap() has seen, for check_faults_and_link() to act on outside the chip's own calls.
  std::optional<Fault> fault_;
  std::optional<bool> link_hint_;
  // Once a transfer was cut short, the chip and we disagree on where the next record starts.
  Remedy mildest_remedy_ = Remedy::clear_halt;

  Recovery recovery_;
  Watchdog watchdog_;
  Neighbour neighbour_;
  unsigned ticks_ = 0;
  log::RateLimit link_log_;

  std::unique_ptr<EventLoop::Watch> port_watch_;
  bool port_is_watched_ = true;
  std::unique_ptr<EventLoop::Timer> port_timer_;
  TimePoint port_timer_due_;
  std::unique_ptr<EventLoop::Timer> tick_timer_;
};

}  // namespace usbeth::engine
