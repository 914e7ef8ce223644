// An emulated adapter, from its USB connector to the far end of its cable.
//
// It owns no thread and no clock: each call passes in the time, which must never go back. Its owner
// runs this loop:
//
//   hand over the host's requests:  control(), submit_in(), submit_out(), cancel()
//   advance(now)
//   sleep until next_deadline(), a request, or the far end's fd() is readable
//
// Transfers succeed only within advance(). They fail or are cancelled within any call that is not
// const, except the two that submit them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "emu/chip_state.hpp"
#include "emu/far_end.hpp"
#include "emu/options.hpp"
#include "emu/report.hpp"
#include "emu/usb_layout.hpp"
#include "usbeth/bytes.hpp"
#include "usbeth/event_loop.hpp"
#include "usbeth/mac_address.hpp"
#include "usbeth/usb.hpp"

namespace usbeth::emu {

struct Completion {
  std::uint64_t id = 0;
  std::uint8_t endpoint = 0;
  UsbStatus status = UsbStatus::ok;
  std::size_t actual = 0;  // bytes moved, either way
  Bytes data;              // IN only, and valid only during the callback
};

// None of these may call the device. Only `completed` is required.
struct Callbacks {
  // Exactly once for each submitted transfer, in order on each endpoint unless cancelled.
  std::function<void(const Completion&)> completed;
  // For each violation that Device::violations() keeps.
  std::function<void(const Violation&)> violated;
  // For each register that a vendor request writes.
  std::function<void(const RegisterWrite&)> wrote;
};

class Device {
 public:
  // Just powered: unconfigured, with the cable plugged in. Throws UsageError for bad options.
  // The far end must outlive the device.
  Device(const Options& options, FarEnd& far_end, Callbacks callbacks, TimePoint now);
  ~Device();

  const UsbDeviceInfo& info() const;
  MacAddress factory_mac() const;
  Bytes device_descriptor() const;
  // 0 while unconfigured.
  std::uint8_t configuration() const;
  // Of the current configuration.
  const std::vector<InterfaceInfo>& interfaces() const;

  // Counts the times that it has been plugged in, from 1. While it is unplugged this is 0, and
  // requests and transfers fail with no_device.
  std::uint64_t connection() const;

  // Any control transfer, standard or vendor; it completes at once. `data` has wLength bytes.
  // A timeout stands for no answer: the owner must keep the host waiting. It must also hold an
  // answer back for the result's delay.
  ControlResult control(TimePoint now, Setup setup, MutableBytes data);

  // Short for the standard requests; they answer as control() does. The first two, and a bus reset,
  // cancel every queued transfer.
  UsbStatus set_configuration(TimePoint now, std::uint8_t value);
  UsbStatus set_alt_setting(TimePoint now, std::uint8_t interface, std::uint8_t alt_setting);
  UsbStatus clear_halt(TimePoint now, std::uint8_t endpoint);
  // Leaves the device unconfigured.
  void bus_reset(TimePoint now);

  // Queues a bulk or interrupt IN transfer. One of length 0 completes empty, at the next
  // advance(), and takes no data. The interrupt endpoint answers once in each of its intervals.
  void submit_in(std::uint64_t id, std::uint8_t endpoint, std::size_t length);
  // Queues a bulk OUT transfer, which stays pending while the chip's FIFO is full. `data` must
  // stay valid until it completes.
  void submit_out(std::uint64_t id, std::uint8_t endpoint, Bytes data);
  // False if the transfer is not queued any more.
  bool cancel(std::uint64_t id);
  void cancel_endpoint(std::uint8_t endpoint);

  // Plugs the cable into a far end whose best speed is one of link_speeds, or with 0 pulls it.
  void plug(TimePoint now, unsigned speed);
  // The negotiated speed in Mbit/s, or 0 without a link.
  unsigned link_speed() const;

  // The fault begins `fault.after` from now.
  void inject(TimePoint now, Fault fault);
  // Pulls it from its USB port, and soon plugs in another. The counters and the cable carry on.
  // Throws UsageError for bad options.
  void replug(TimePoint now, const Options& options);

  // Does all that is due, and reads a batch of frames from the far end.
  void advance(TimePoint now);
  // When advance() next has work, if nothing else happens. It may lie in the past.
  std::optional<TimePoint> next_deadline() const;
  // While true, advance() reads nothing from the far end, so do not poll its fd().
  bool holds_far_end() const;

  ChipState state() const;
  const Counters& counters() const;
  // The first few of each kind, without repeats; Counters::violations counts them all.
  const std::vector<Violation>& violations() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace usbeth::emu
