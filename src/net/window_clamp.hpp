// Slows this machine's own TCP senders without a loss.
//
// A network card holds a socket back until its packets have left. A TAP frees the socket at once,
// so a sender speeds up until the send queue drops something. In place of that drop, the window in
// the peer's segments is lowered, so that it ends a short way past what has left the queue.
//
// Only a connection whose handshake was seen can be clamped, as that gives the window's scale. The
// sending and the receiving side may be on different threads.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "net/headers.hpp"

namespace usbeth::net {

class WindowClamp {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;

  explicit WindowClamp(std::uint64_t hash_seed) : seed_(hash_seed) {}

  // While it is off, connections are still followed.
  void set_enabled(bool on);

  // For each received TCP segment, or the first of a merged run. Returns a lower window for it.
  std::optional<std::uint16_t> received(Bytes frame, const Layout& layout);

  // This packet's flow has too much in the queue. Returns whether its sender is now held back.
  bool hold_back(Bytes frame, const Layout& layout, TimePoint now);
  // For each packet that leaves the queue. `allowance`: how many bytes its flow may keep there.
  // `backlog`: whether it has more there now.
  void sent(Bytes frame, const Layout& layout, std::size_t allowance, bool backlog, TimePoint now);

 private:
  struct Connection {
    std::uint64_t id = 0;
    std::uint64_t last_use = 0;
    std::optional<TimePoint> clamped_until;
    std::optional<std::uint32_t> sent_up_to;
    std::uint32_t allowance = 0;
    std::uint8_t scale = 0;  // of the peer's window
  };
  // The least recently used one of a set gives way to a new one.
  using Set = std::array<Connection, 8>;

  Connection* find(std::uint64_t id);
  void learn(std::uint64_t id, std::optional<std::uint8_t> scale);

  std::uint64_t seed_;
  std::mutex mutex_;
  bool enabled_ = false;
  std::uint64_t uses_ = 0;
  std::vector<Set> sets_ = std::vector<Set>(256);
};

}  // namespace usbeth::net
