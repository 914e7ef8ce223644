#include "net/packet_pool.hpp"

#include <cstring>
#include <new>

namespace usbeth::net {
namespace {

// A slot is a QueuedPacket, the headroom, which ends in the virtio header, and the frame.
constexpr std::size_t inbox_offset =
    sizeof(QueuedPacket) + PacketPool::headroom - sizeof(VirtioHeader);
constexpr std::size_t inbox_size = sizeof(VirtioHeader) + max_packet;

constexpr std::size_t slot_size(std::size_t length) { return round_up(inbox_offset + length, 64); }

constexpr std::size_t block_size = 4 * slot_size(inbox_size);

}  // namespace

PacketPool::PacketPool()
    : memory_(std::make_unique_for_overwrite<std::uint8_t[]>(blocks * block_size)) {
  free_.reserve(blocks);
  for (std::size_t block = blocks - 1; block != current_; --block) free_.push_back(block);
}

std::uint8_t* PacketPool::next_slot() const { return &memory_[current_ * block_size + used_]; }

MutableBytes PacketPool::inbox() const { return {next_slot() + inbox_offset, inbox_size}; }

QueuedPacket* PacketPool::keep(std::size_t length) {
  const bool fills_block = used_ + slot_size(length) + slot_size(inbox_size) > block_size;
  if (fills_block && free_.empty()) return nullptr;
  auto* packet = new (next_slot()) QueuedPacket{.block = current_};
  bytes_in_[current_] += slot_size(length);
  used_ += slot_size(length);
  if (fills_block) {
    current_ = free_.back();
    free_.pop_back();
    used_ = 0;
  }
  return packet;
}

void PacketPool::give_back(const QueuedPacket& packet) {
  bytes_in_[packet.block] -= slot_size(sizeof(VirtioHeader) + packet.packet.frame().size());
  if (bytes_in_[packet.block] != 0) return;
  if (packet.block == current_) {
    used_ = 0;
  } else {
    free_.push_back(packet.block);
  }
}

std::optional<std::size_t> PacketPool::sparse_block() const {
  if (free_.empty()) return std::nullopt;
  for (std::size_t block = 0; block < blocks; ++block) {
    if (block != current_ && bytes_in_[block] != 0 && bytes_in_[block] <= block_size / 2)
      return block;
  }
  return std::nullopt;
}

QueuedPacket* PacketPool::move(const QueuedPacket& packet) {
  const Bytes frame = packet.packet.frame();
  std::uint8_t* const place = inbox().data() + sizeof(VirtioHeader);
  std::memcpy(place, frame.data(), frame.size());
  QueuedPacket* moved = keep(sizeof(VirtioHeader) + frame.size());
  *moved = {packet.packet, packet.arrival, packet.next, moved->block};
  moved->packet.moved_to(place);
  give_back(packet);
  return moved;
}

}  // namespace usbeth::net
