// One step in the life of a URB, whichever source saw it.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace usbeth::trace {

using Time = std::chrono::microseconds;

// Numbered as in usbmon and in the kernel's pipes.
enum class TransferType { isochronous, interrupt, control, bulk };

struct Endpoint {
  unsigned bus = 0;
  unsigned device = 0;
  bool in = false;  // toward the host
  unsigned number = 0;
  TransferType type = TransferType::bulk;

  bool operator<(const Endpoint& other) const { return key() < other.key(); }
  std::uint64_t key() const {
    return std::uint64_t{bus} << 32 | device << 16 | number << 8 | (in ? 4U : 0U) |
           static_cast<unsigned>(type);
  }
};

struct UrbEvent {
  // By usbmon's letters. A submission that the controller's driver rejects is then refused.
  enum class Kind : char { submitted = 'S', completed = 'C', refused = 'E' };

  Kind kind = Kind::submitted;
  std::uint64_t id = 0;  // unique only while the URB is in flight
  Time time{};
  Endpoint endpoint;
  std::uint32_t length = 0;  // asked for, or transferred
  int status = 0;            // 0 or a negative errno
};

constexpr std::optional<UrbEvent::Kind> kind_of_letter(char letter) {
  if (letter != 'S' && letter != 'C' && letter != 'E') return std::nullopt;
  return static_cast<UrbEvent::Kind>(letter);
}

}  // namespace usbeth::trace
