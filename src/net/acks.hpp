// Which TCP acknowledgements (ACKs) a later one makes redundant. Each one that is left out spares
// the stack a trip, and lets the sender answer with one large packet in place of many small ones.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "net/headers.hpp"

namespace usbeth::net {

// It tells nothing but how much has arrived and the window: no data, no other flag, no ECN signal,
// and no option but the timestamps.
bool is_plain_ack(Bytes frame, const Layout& layout);

// `earlier` is a plain ACK with this layout. Whether `later` is one of the same flow that
// acknowledges more. Checksums are left to the caller.
bool supersedes(Bytes later, Bytes earlier, const Layout& layout);

inline std::uint32_t ack_number(Bytes frame, const Layout& layout) {
  return load_be32(frame, layout.transport + tcp::ack);
}

// How much each flow has acknowledged so far, to tell a new ACK from a duplicate.
class AckHistory {
 public:
  // For each TCP segment. Returns how many bytes it newly acknowledges: 0 for a duplicate or a late
  // one, and for a flow that is not remembered.
  std::uint32_t advance(std::uint32_t flow, Bytes frame, const Layout& layout) {
    Entry& entry = entries_[flow % entries_.size()];
    const std::uint8_t flags = frame[layout.transport + tcp::flags];
    const std::uint32_t number = ack_number(frame, layout);
    if (entry.flow != flow || (flags & (tcp::syn | tcp::acks)) != tcp::acks) {
      entry = {(flags & tcp::acks) != 0 ? flow : ~flow, number};
    }
    if (!tcp::is_after(number, entry.highest)) return 0;
    return number - std::exchange(entry.highest, number);
  }

 private:
  struct Entry {
    std::uint32_t flow = 0;
    std::uint32_t highest = 0;
  };
  std::array<Entry, 1024> entries_{};
};

}  // namespace usbeth::net
