// Writes received frames to a TAP, coalesced, each packet behind its virtio header. Runs of packets
// go through io_uring. Where the kernel refuses that, at any point, plain calls take over for good
// and nothing is lost.
#pragma once

#include <sys/uio.h>

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "datapath/counters.hpp"
#include "datapath/frame_sink.hpp"
#include "datapath/io_batch.hpp"
#include "datapath/options.hpp"
#include "net/coalescer.hpp"

namespace usbeth::datapath {

class TapWriter final : public FrameSink {
 public:
  TapWriter(int fd, const Options& options, Counters& counters);

  bool uses_io_uring() const { return batch_ != nullptr; }
  // Whoever listens then, or is behind the bridge, gets every acknowledgement.
  void set_promiscuous(bool on);
  void set_merging(const Options& options);
  void set_listener(std::function<void(Bytes)> listener) { listener_ = std::move(listener); }

  void receive(std::span<const RxFrame> frames) override;
  void flush() override;

 private:
  void write_one(const net::Delivery& delivery);
  void write_several(std::span<const net::Delivery> deliveries);
  std::span<const iovec> add_vectors(const net::Delivery& delivery);
  void count_write(const net::Delivery& delivery, int error);

  int fd_;
  Counters& counters_;
  bool trust_checksums_;
  bool thin_acks_ = false;
  bool promiscuous_ = false;
  std::function<void(Bytes)> listener_;
  net::Coalescer coalescer_;
  std::unique_ptr<IoBatch> batch_;
  std::vector<iovec> vectors_;
};

}  // namespace usbeth::datapath
