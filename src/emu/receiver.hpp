// From the far end to the host:
//
//   far end -> wire queue -> filter -> FIFO -> aggregate -> bulk-IN transfer
//
// Frames leave the FIFO only while the host has a transfer queued. A full FIFO pauses the far
// end, whose queue then drops its tail or takes no more; without flow control the FIFO itself
// drops. Frames are handled at the time of their arrival, however late advance() comes, so the
// aggregation timer cuts the stream at the same places on a busy machine as on an idle one.
#pragma once

#include <optional>

#include "emu/chip_model.hpp"
#include "emu/core.hpp"
#include "emu/endpoint.hpp"
#include "emu/far_end.hpp"
#include "emu/generator.hpp"
#include "emu/grace_period.hpp"
#include "emu/wire.hpp"

namespace usbeth::emu {

class Receiver {
 public:
  Receiver(Core& core, const MacSettings& settings, FarEnd& far_end, Endpoint& endpoint);

  void link_changed(unsigned wire_rate);
  // Damages the next few transfers, each in another way.
  void corrupt();
  void advance();
  std::optional<TimePoint> deadline() const;
  bool holds_far_end() const;

 private:
  bool generator_runs();
  void generate();
  bool waits_for_late_host(TimePoint arrival);
  void read_far_end_batch();
  bool read_far_end();
  void take_arrivals();
  bool passes_filter(Bytes frame) const;
  void admit(Bytes frame, TimePoint arrival);
  void feed_host(TimePoint time);
  void gather(TimePoint time);
  void damage_aggregate();
  bool is_garbled() const;
  void garble_aggregate();
  void send_aggregate();
  std::optional<TimePoint> timer_deadline() const;

  Core& core_;
  const MacSettings& settings_;
  FarEnd& far_end_;
  Endpoint& endpoint_;

  Wire wire_;
  std::size_t wire_capacity_ = 0;
  GracePeriod grace_period_;
  TimePoint timer_start_;
  TimePoint sent_at_;  // of the frames being read from the far end
  std::optional<TimePoint> left_busy_at_;
  int to_damage_ = 0;
  bool paused_ = false;
  bool far_end_has_more_ = false;

  std::optional<Generator> generator_;
  bool generating_ = false;
  std::optional<TimePoint> waiting_until_;
};

}  // namespace usbeth::emu
