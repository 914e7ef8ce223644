// A TAP as the engine's port. It only reads and writes the descriptor, as nearly every other call
// on a TAP waits for the kernel's RTNL lock.
//
// Received frames are coalesced, and runs of packets go through io_uring. Where the kernel refuses
// that, at any point, plain calls take over for good and nothing is lost.
#pragma once

#include <sys/uio.h>

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "net/coalescer.hpp"
#include "tap/io_batch.hpp"
#include "tap/napi_queue.hpp"
#include "usbeth/port.hpp"

namespace usbeth::tap {

struct Options {
  bool coalesce = true;
  bool thin_acks = true;         // only together with `coalesce`
  bool trusts_checksums = true;  // the chip's verdict on what it receives
  bool io_uring = true;
};

class TapPort final : public Port {
 public:
  // The descriptor is non-blocking, and has virtio headers.
  TapPort(int fd, const Options& options, bool backpressure = false,
          std::optional<pid_t> napi_thread = {});

  void set_coalescing(bool on);
  // Whoever listens then, or is behind the bridge, gets every acknowledgement, and lone frames
  // untouched.
  void set_promiscuous(bool on);
  // Any thread may ask.
  bool uses_io_uring() const { return uses_io_uring_; }

  void write(std::span<const RxFrame> frames) override;
  void flush() override;
  void allow_ack_thinning(bool allowed) override;
  int fd() const override { return deleted_ ? -1 : fd_; }
  void read(SendBuffer& buffer) override;
  bool has_backpressure() const override { return backpressure_; }
  Duration cpu_time() const override { return napi_ ? napi_->cpu_time() : Duration(); }
  PortCounters counters() const override { return counters_; }

 private:
  void write_one(const net::Delivery& delivery);
  void write_several(std::span<const net::Delivery> deliveries);
  std::span<const iovec> add_vectors(const net::Delivery& delivery);
  void count_write(const net::Delivery& delivery, int error);

  int fd_;
  Options options_;
  bool backpressure_;
  bool promiscuous_ = false;
  bool deleted_ = false;
  PortCounters counters_;
  net::Coalescer coalescer_;
  std::unique_ptr<IoBatch> batch_;
  std::atomic<bool> uses_io_uring_ = batch_ != nullptr;
  std::vector<iovec> vectors_;
  std::optional<NapiQueue> napi_;
};

}  // namespace usbeth::tap
