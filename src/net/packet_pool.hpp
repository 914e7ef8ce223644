// Fixed memory for packets that wait. Each is read into it right behind the one before, so none is
// copied, whatever its size. A block is used again once all its packets have left. The block freed
// last is used first, so a quiet link keeps little resident.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "net/outbound.hpp"

namespace usbeth::net {

struct QueuedPacket {
  Outbound packet;
  std::chrono::steady_clock::time_point arrival;
  QueuedPacket* next = nullptr;
  std::size_t block = 0;
};

class PacketPool {
 public:
  // Before each frame, so many bytes are free for a chip's header.
  static constexpr std::size_t headroom = 32;

  PacketPool();

  // Where the next packet is to be read, virtio header first.
  MutableBytes inbox() const;
  // Keeps the first bytes of the inbox, which then moves on. Null if it has nowhere to go.
  QueuedPacket* keep(std::size_t length);
  void give_back(const QueuedPacket& packet);

  // A block that is at most half in use, if its packets have somewhere to go.
  std::optional<std::size_t> sparse_block() const;
  // Copies a packet of that block to the inbox's place, and gives the original back.
  QueuedPacket* move(const QueuedPacket& packet);

  bool is_fuller_than(unsigned percent) const {
    return 100 * free_.size() < (100 - percent) * blocks;
  }

 private:
  // Policy: 100 ms of a gigabit link; 12 MiB.
  static constexpr std::size_t blocks = 48;

  std::uint8_t* next_slot() const;

  std::unique_ptr<std::uint8_t[]> memory_;
  std::array<std::size_t, blocks> bytes_in_{};
  std::vector<std::size_t> free_;
  std::size_t current_ = 0;
  std::size_t used_ = 0;  // bytes of the current block
};

}  // namespace usbeth::net
