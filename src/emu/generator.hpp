// Numbered frames that the far end sends back to back, as from a mirror port.
//
// Unlike a chip, the emulator's thread can run late. The host then resubmits late too, and must not
// lose frames for that. So the generator records how late each completion was, and a frame that
// finds the FIFO full waits that long for a transfer before it is lost.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "emu/frame_queue.hpp"
#include "emu/options.hpp"
#include "emu/report.hpp"

namespace usbeth::emu {

class Generator {
 public:
  // Of the frame's number: 32 bits, big-endian, from 0. The next four bytes are its complement.
  static constexpr std::size_t number_offset = 42;

  Generator(const Burst& burst, Counters& counters);

  Bytes sample() const { return frame_; }
  bool exhausted() const { return counters_.generated_frames == count_; }
  // Queues the next few frames, which start as soon as the wire is free.
  void fill(FrameQueue& wire);

  // Call these before and after each advance(), with the number of transfers that the host has
  // queued.
  void begin_turn(TimePoint now, std::size_t queued);
  void end_turn(std::size_t queued) { queued_ = queued; }
  // A transfer was completed that a chip would have completed at `due`.
  void completed(TimePoint due) { unseen_.push_back(due); }
  // The host learns of completions between turns, so the next turn must follow at once.
  bool has_unseen() const { return !unseen_.empty(); }
  // When a frame that found the FIFO full at `arrival` is lost; nothing if it is too soon to say.
  std::optional<TimePoint> drop_time(TimePoint arrival) const;

 private:
  std::uint64_t count_;
  Counters& counters_;
  std::vector<std::uint8_t> frame_;
  std::vector<TimePoint> unseen_;
  std::vector<Duration> lateness_;  // of the transfers that the host still holds, oldest first
  std::size_t queued_ = 0;
};

}  // namespace usbeth::emu
