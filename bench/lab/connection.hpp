#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "usbeth/bytes.hpp"
#include "usbeth/event_loop.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::lab {

// A byte stream on the event loop, buffered both ways, so that many messages share one system
// call. It never blocks, so its users must bound what they queue. SIGPIPE must be ignored.
class Connection {
 public:
  // `received` runs when input() has grown, and once more when the other side has closed.
  Connection(EventLoop& loop, Fd fd, EventLoop::Callback received);

  Bytes input() const { return Bytes(input_).subspan(begin_, end_ - begin_); }
  std::string_view text() const {
    return {reinterpret_cast<const char*>(input().data()), input().size()};
  }
  void consume(std::size_t count) { begin_ += count; }
  // Reads once, without waiting for the event loop. False if there was nothing.
  bool poll();
  // While it is off, only poll() reads.
  void set_watching(bool watching);

  void queue(Bytes data);
  // Sends what it can now, and the rest when there is room.
  void flush();
  // Whether the other side of a socket has read everything that was queued.
  bool all_delivered() const;

 private:
  EventLoop& loop_;
  Fd fd_;
  Fd write_fd_;  // the loop takes one watch for each descriptor
  EventLoop::Callback received_;
  std::vector<std::uint8_t> input_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::vector<std::uint8_t> output_;
  bool closed_ = false;
  std::unique_ptr<EventLoop::Watch> readable_;
  std::unique_ptr<EventLoop::Watch> writable_;
};

}  // namespace usbeth::lab
