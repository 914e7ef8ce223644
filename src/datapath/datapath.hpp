// Drives one adapter for one TAP, through link changes, faults and replugs. It names no chip.
//
// While a URB is on its way out, the TAP is not watched: that URB's completion is the next moment
// at which anything could be sent, so it is read then, in one batch.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "datapath/counters.hpp"
#include "datapath/load_gauge.hpp"
#include "datapath/options.hpp"
#include "datapath/pacer.hpp"
#include "datapath/recovery.hpp"
#include "datapath/session.hpp"
#include "datapath/tap_reader.hpp"
#include "datapath/tap_writer.hpp"
#include "usbeth/log.hpp"

namespace usbeth::datapath {

class Datapath {
 public:
  using LinkListener = std::function<void(const LinkState&)>;

  // Takes the adapter and brings the chip up, or throws. configure() must follow before the loop
  // runs. The TAP has virtio headers.
  Datapath(EventLoop& loop, AdapterSource& source, const ChipFamily& family, int tap_fd,
           const Options& options, LinkListener on_link);
  // The same with no TAP: what is to be sent comes through send().
  Datapath(EventLoop& loop, AdapterSource& source, const ChipFamily& family, FrameSink& sink,
           const Options& options, LinkListener on_link);
  ~Datapath();

  const std::optional<MacAddress>& chip_address() const { return chip_address_; }
  const ChipTraits& traits() const { return traits_; }
  const Options& options() const { return options_; }
  const UsbDeviceInfo& device() const { return device_; }

  // The MTU must be within traits().max_mtu.
  void configure(const MacSettings& settings);
  // Starts the chip afresh with these, at the next tick.
  void set_link_options(const LinkOptions& link);
  // Takes over what `options` says of offloads, merging and frames per URB.
  void set_offloads(const Options& options);
  // With a TAP, it is shown each received frame, on this thread or on the delivery thread.
  void set_frame_listener(std::function<void(Bytes)> listener);

  // Packets as a TAP would give them, all queued before the first is sent.
  void send(std::span<std::vector<std::uint8_t>> packets);

  const LinkState& link() const { return link_; }
  Counters counters() const;
  // Asks the chip now. Otherwise its counts in counters() are up to a second old.
  void refresh_chip_counters();
  Probes& probes();
  bool uses_io_uring() const;
  const std::deque<Incident>& recoveries() const { return recovery_.incidents(); }

 private:
  Datapath(EventLoop& loop, AdapterSource& source, const ChipFamily& family, int tap_fd,
           FrameSink* sink, const Options& options, LinkListener on_link);

  void open_and_start_patiently();
  std::optional<MacAddress> open_and_start();
  template <typename Work>
  void catch_faults(Work work);
  void pump();
  void run_passes();
  void run_pass();
  void feed(TimePoint now);
  void settle() const;
  void tick();
  void publish_link(const LinkState& link);
  void recover_from(const Fault& fault);
  void apply(Remedy remedy);

  EventLoop& loop_;
  AdapterSource& source_;
  const ChipFamily& family_;
  Options options_;
  LinkListener on_link_;
  Counters counters_;
  net::SendQueue queue_;
  std::optional<TapReader> tap_reader_;
  std::unique_ptr<TapWriter> tap_writer_;
  FrameSink& sink_;
  std::unique_ptr<Session> session_;
  Pacer pacer_;
  LoadGauge load_;

  std::optional<MacAddress> chip_address_;
  ChipTraits traits_;
  UsbDeviceInfo device_;
  std::optional<MacSettings> settings_;
  LinkState link_;
  bool link_options_changed_ = false;
  std::uint64_t rx_urbs_seen_ = 0;

  Recovery recovery_;
  log::RateLimit link_log_;

  std::unique_ptr<EventLoop::Watch> tap_watch_;
  std::unique_ptr<EventLoop::Timer> tap_timer_;
  bool tap_timer_running_ = false;
  std::unique_ptr<EventLoop::Timer> tick_timer_;
};

}  // namespace usbeth::datapath
