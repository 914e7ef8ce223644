// The host controller between a driver and an emulated device in the same process.
//
// The driver's thread and the one that calls service() may differ. Transfers pass between them
// in batches, through a mailbox whose lock is held only to swap lists, so the driver never waits
// for packet work. Everything else takes the device's own lock and runs on the caller's thread.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "emu/device.hpp"
#include "emu/doorbell.hpp"
#include "usbeth/transport.hpp"

namespace usbeth::emu {

class Port {
 public:
  // Supplies `callbacks.completed` itself.
  Port(const Options& options, FarEnd& far_end, Callbacks callbacks, TimePoint now);
  virtual ~Port() = default;

  // Throws UsbError with no_device while the device is unplugged.
  std::unique_ptr<Transport> open(EventLoop& loop);

  // Runs the device. It is next due at the time returned, or after wake(), or when the far end
  // has a frame.
  std::optional<TimePoint> service();

  // Calls `action` with the device, which has by then been given every submitted transfer.
  template <typename Action>
  auto with_device(Action action) {
    const Access access(*this);
    return action(device_);
  }

  const UsbDeviceInfo& info() const { return device_.info(); }
  Counters counters() const;
  virtual TimePoint now() const = 0;
  // Lets time pass for the driver's thread.
  virtual void wait(Duration time) = 0;

 protected:
  // Asks for a call of service().
  virtual void wake() = 0;
  // The driver's thread has waited for a round trip on the bus.
  virtual void round_trip() {}

  Device& unlocked_device() { return device_; }

 private:
  class EmulatedTransport;

  struct Submission {
    std::uint64_t id = 0;
    std::uint8_t endpoint = 0;
    MutableBytes data;
    bool is_bulk_in = false;
  };

  struct Result {
    std::uint64_t id = 0;
    UsbStatus status = UsbStatus::ok;
    std::size_t actual = 0;
  };

  class Access {
   public:
    explicit Access(Port& port, bool wakes = true);
    ~Access();
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;

   private:
    Port& port_;
    bool wakes_;
  };

  void reserve(std::size_t transfers);
  void post(const Submission& submission);
  void collect(std::vector<Result>& into);
  bool is_lost() const { return device_.connection() != opened_connection_; }
  void take_submissions();
  void completed(const Completion& completion);
  bool publish();

  // Whoever waits for the device's lock holds the turnstile, so that a busy service() cannot
  // take the lock again and again ahead of a control request.
  mutable std::mutex turnstile_;
  mutable std::mutex device_mutex_;
  Device device_;
  std::vector<Submission> taken_;
  std::vector<Submission> in_flight_;  // by id
  std::vector<Result> finished_;
  std::size_t reads_in_flight_ = 0;
  std::uint64_t opened_connection_ = 0;
  // The device was unplugged since it was opened; its return does not revive the transport.
  std::atomic<bool> lost_ = false;

  std::mutex mailbox_mutex_;
  std::vector<Submission> submitted_;
  std::vector<Result> published_;
  bool wake_for_any_ = false;
  bool wake_for_reads_ = false;  // only when the device has no read queued

  Doorbell results_ready_;
  bool is_open_ = false;  // on the driver's thread only
};

}  // namespace usbeth::emu
