// Writes to a file or a pipe on a thread of its own, so that a slow disk or reader never holds up
// the URBs. Records are kept or refused whole.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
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

  // Waits a moment, and says whether to go on waiting.
  using Patience = std::function<bool()>;

  // The writer runs on `cpus`, or anywhere if that is empty.
  Spool(Fd output, const std::vector<unsigned>& cpus);
  ~Spool();

  // Room for a record, or nothing while every block waits for the output. One that holds no frame
  // needs a block to itself.
  MutableBytes add(std::size_t length, unsigned frames) {
    if (current_.length + length > block_size && !next_block()) return {};
    current_.frames += frames;
    current_.length += length;
    current_.ends.push_back(static_cast<std::uint32_t>(current_.length));
    return {&current_.bytes[current_.length - length], length};
  }

  // Passes on a block that is not yet full. False if no other is free to take its place.
  bool next_block();
  // Waits until all is written, the output has taken nothing for 5 s, or patience ends. In the last
  // two cases nothing more is written.
  void drain(const Patience& patience = {});
  Progress progress() const;

 private:
  struct Block {
    std::unique_ptr<std::uint8_t[]> bytes;
    std::size_t length = 0;
    std::uint64_t frames = 0;
    std::vector<std::uint32_t> ends;  // of its records
  };

  void write_blocks(const std::vector<unsigned>& cpus);
  int write_out(const Block& block, std::size_t& done);
  std::size_t drop_torn_record(const Block& block, std::size_t done);

  Fd output_;
  Block current_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Block> free_;
  std::deque<Block> full_;  // the first is being written
  Progress progress_;
  bool draining_ = false;
  bool abandoned_ = false;
  bool ending_ = false;
  std::thread writer_;
};

}  // namespace usbeth::capture
