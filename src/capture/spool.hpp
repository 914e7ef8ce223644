// Writes to a file or a pipe on a thread of its own, so that a slow disk or reader never holds up
// the URBs. Records are kept or refused whole.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "usbeth/bytes.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::capture {

class Spool {
 public:
  static constexpr std::size_t block_size = 256 * 1024;

  struct Progress {
    std::uint64_t frames_written = 0;
    std::uint64_t frames_lost = 0;  // accepted, but the output failed or was given up
    int error = 0;                  // the errno that ended the writing
  };

  explicit Spool(Fd output);
  ~Spool();

  // Room for a record that holds so many frames, or nothing while every block waits for the output.
  MutableBytes add(std::size_t length, unsigned frames) {
    if (current_.length + length > block_size && !next_block()) return {};
    current_.frames += frames;
    current_.length += length;
    return {&current_.bytes[current_.length - length], length};
  }

  // Passes on a block that is not yet full. False if no other is free to take its place.
  bool next_block();
  // Waits until all is written, or the output has taken nothing for 5 s.
  void drain();
  Progress progress() const;

 private:
  struct Block {
    std::unique_ptr<std::uint8_t[]> bytes;
    std::size_t length = 0;
    std::uint64_t frames = 0;
  };

  void write_blocks();
  int write_out(Bytes bytes);

  Fd output_;
  Block current_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Block> free_;
  std::deque<Block> full_;  // the first is being written
  Progress progress_;
  bool draining_ = false;
  bool ending_ = false;
  std::thread writer_;
};

}  // namespace usbeth::capture
