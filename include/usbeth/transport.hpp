// How the driver reaches an adapter: through libusb, or an emulator in the same process.
// Every call is made on the event loop's thread.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "usbeth/bytes.hpp"
#include "usbeth/event_loop.hpp"
#include "usbeth/usb.hpp"

namespace usbeth {

// As long as Linux and both makers wait for a control transfer.
inline constexpr std::chrono::seconds control_timeout{5};

// Set, even from a signal handler, once the program is to end.
inline std::atomic<bool> exit_requested{false};

// Ask again while waiting: a chip that does not answer must not hold up an exit.
inline Duration control_patience() {
  return exit_requested ? std::chrono::seconds(1) : control_timeout;
}

// For the first requests to an adapter, which Linux also repeats.
inline bool is_worth_retrying(const UsbError& error) {
  return error.status() != UsbStatus::no_device && !exit_requested;
}

// All that a chip's register code needs. Calls block, for at most control_patience() each. A failed
// or short transfer throws UsbError, because writing back a failed read can hang a chip.
class ControlPipe {
 public:
  virtual ~ControlPipe() = default;
  virtual const UsbDeviceInfo& device() const = 0;
  virtual void read(ControlRequest request, MutableBytes data) = 0;
  virtual void write(ControlRequest request, Bytes data) = 0;
  // Gives the chip time. Tests make it pass at once.
  virtual void pause(Duration time) = 0;
};

enum class TransferType { bulk, interrupt };

enum class TransferMemory {
  heap,    // the kernel copies it for each URB
  mapped,  // the controller works on it directly; uncached where DMA is not coherent
};

// One URB and its buffer, reused for the life of the transport that owns it.
struct Transfer {
  std::uint8_t endpoint = 0;  // with the direction bit
  TransferMemory memory = TransferMemory::heap;
  MutableBytes buffer;
  std::size_t length = 0;  // set before submit(): bytes to send, or the most to receive
  std::size_t actual = 0;  // set on completion
  UsbStatus status = UsbStatus::ok;
};

// A claimed adapter in its vendor configuration. Destroying it cancels what is in flight.
class Transport : public ControlPipe {
 public:
  // Falls back to the heap where mapped memory cannot be had; Transfer::memory tells.
  virtual Transfer& allocate(std::uint8_t endpoint, TransferType type, std::size_t size,
                             TransferMemory memory) = 0;

  // Starts a transfer, with no timeout and no added zero-length packet. Unless the answer is
  // ok, nothing was started. Allocates nothing of its own.
  virtual UsbStatus submit(Transfer& transfer) = 0;

  // The next finished transfer, in order of completion, or null. Never blocks.
  virtual Transfer* reap() = 0;

  // The loop calls the listener when reap() has something, and never from within a call to this
  // transport. The listener may call anything here, but must not destroy the transport.
  virtual void set_listener(std::function<void()> listener) = 0;

  // While it is set, read() and write() call `work` as they wait, so that frames keep moving. It
  // may submit and reap, and must not throw.
  virtual void while_waiting(const std::function<void()>& /*work*/) {}

  // Cancels an endpoint's transfers and waits for them. Each still comes out of reap(), and may
  // have finished or moved data first.
  virtual void cancel(std::uint8_t endpoint) = 0;

  // These two throw UsbError, and need the endpoint, or every endpoint, idle. After a failed
  // reset the transport is useless, and the adapter must be opened again.
  virtual void clear_halt(std::uint8_t endpoint) = 0;
  virtual void reset() = 0;
};

// One particular adapter, across resets and replugs.
class AdapterSource {
 public:
  virtual ~AdapterSource() = default;
  // Takes the adapter. At most one transport lives at a time. Throws UsbError with no_device
  // while the adapter is away.
  virtual std::unique_ptr<Transport> open(EventLoop& loop) = 0;
};

}  // namespace usbeth
