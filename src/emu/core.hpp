// The hardware that all chips have in common, which their registers control.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "emu/frame_queue.hpp"
#include "emu/options.hpp"
#include "emu/phy.hpp"
#include "emu/reporter.hpp"
#include "emu/variants.hpp"
#include "emu/wire.hpp"

namespace usbeth::emu {

// The bulk-IN transfer that the chip is building or sending.
class Aggregate {
 public:
  // Real chips leave stale bytes between records, so these are not zero either.
  static constexpr std::uint8_t filler = 0xa5;

  MutableBytes extend(std::size_t size) {
    if (size_ + size > storage_.size()) storage_.resize(2 * (size_ + size));
    return MutableBytes(storage_).subspan(std::exchange(size_, size_ + size), size);
  }
  Bytes bytes() const { return Bytes(storage_).first(size_); }
  MutableBytes bytes() { return MutableBytes(storage_).first(size_); }
  void cut_to(std::size_t size) { size_ = size; }
  std::size_t gathered() const { return size_ + 4 * descriptors.size(); }

  void clear() {
    size_ = frames = sent = 0;
    descriptors.clear();
    closed = false;
  }

  std::vector<std::uint32_t> descriptors;  // for a chip that sends them after the frames
  std::size_t frames = 0;
  bool closed = false;
  std::size_t sent = 0;

 private:
  std::vector<std::uint8_t> storage_;
  std::size_t size_ = 0;
};

class DataFunction;

// Frames that entered the receive FIFO, by their destination.
struct Received {
  std::uint64_t unicast = 0;
  std::uint64_t broadcast = 0;
  std::uint64_t multicast = 0;
};

constexpr std::size_t fifo_size = 32 * 1024;  // each way; assumed

struct Core {
  Core(Options chosen, Reporter& reports, TimePoint start)
      : options(std::move(chosen)), traits(traits_of(options)), reporter(reports), now(start) {
    using namespace std::chrono_literals;
    options.usb = std::min(options.usb, traits.top_usb);
    // The slowest that were reported.
    if (traits.slow_link)
      phy.set_negotiation_time(traits.family == Family::r8153 ? 5500ms : 3800ms);
  }

  // The receive FIFO has not fallen to the level that ends the last PAUSE.
  bool owes_pause_release() const { return sent_pause && rx_fifo.bytes() > fifo_size / 2; }

  void flush_mac_fifos() {
    reporter.counters.drops.rx_flushed += rx_fifo.clear();
    reporter.counters.drops.tx_flushed += tx_fifo.queue().clear();
  }

  void flush_usb_fifo() {
    reporter.counters.drops.rx_flushed += aggregate.frames;
    aggregate.clear();
  }

  // The driver has stopped or reset the receive path, which ends the milder faults in it.
  void end_receive_faults() {
    reporter.cleared(FaultKind::rx_hang);
    reporter.cleared(FaultKind::garbled_rx);
  }

  Options options;
  const Traits traits;
  Reporter& reporter;
  TimePoint now;
  DataFunction* function = nullptr;  // that of the current configuration
  std::optional<TimePoint> alarm;    // when to call the model's on_alarm()
  Phy phy;
  FrameQueue rx_fifo;
  bool sent_pause = false;
  Aggregate aggregate;
  Wire tx_fifo;
  Received received;
};

}  // namespace usbeth::emu
