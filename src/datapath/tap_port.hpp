// Moves packets, each with its virtio header, through a TAP's non-blocking descriptor. Runs of
// small packets go through io_uring. Where the kernel refuses that, at any point, plain calls take
// over for good and nothing is lost.
#pragma once

#include <sys/uio.h>

#include <memory>
#include <span>
#include <vector>

#include "datapath/counters.hpp"
#include "datapath/frame_sink.hpp"
#include "datapath/io_batch.hpp"
#include "datapath/options.hpp"
#include "net/coalescer.hpp"
#include "net/send_queue.hpp"
#include "usbeth/event_loop.hpp"

namespace usbeth::datapath {

class TapPort final : public FrameSink {
 public:
  TapPort(int fd, const Options& options, Counters& counters);

  // The interface was deleted, so the descriptor is unusable.
  bool gone() const { return gone_; }
  bool uses_io_uring() const { return batch_ != nullptr; }

  // Reads what waits, up to a budget that keeps a flood from starving reception.
  void read(net::SendQueue& queue, TimePoint now);
  void receive(std::span<const RxFrame> frames) override;
  void flush() override;

 private:
  // Both return the bytes read, or 0 once the TAP is empty.
  std::size_t read_one(net::SendQueue& queue, TimePoint now);
  std::size_t read_several(net::SendQueue& queue, TimePoint now);
  void write_one(const net::Delivery& delivery);
  void write_several(std::span<const net::Delivery> deliveries);
  std::span<const iovec> add_vectors(const net::Delivery& delivery);
  void count_write(const net::Delivery& delivery, int error);

  int fd_;
  Counters& counters_;
  bool trust_checksums_;
  net::Coalescer coalescer_;
  bool gone_ = false;
  std::unique_ptr<IoBatch> batch_;
  std::unique_ptr<std::uint8_t[]> inboxes_;
  std::vector<iovec> vectors_;
  std::vector<std::uint8_t> joined_;
};

}  // namespace usbeth::datapath
