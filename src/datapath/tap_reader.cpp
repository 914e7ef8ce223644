#include "datapath/tap_reader.hpp"

#include <unistd.h>

#include <cerrno>

namespace usbeth::datapath {

void TapReader::read(net::SendQueue& queue, TimePoint now) {
  constexpr std::size_t most_packets = 1024;
  constexpr std::size_t most_bytes = 1 << 20;
  const Probe probe(counters_.probes, Phase::tap_read);
  for (std::size_t packets = 0, bytes = 0; packets < most_packets && bytes < most_bytes;
       ++packets) {
    const MutableBytes inbox = queue.inbox();
    const ssize_t length = ::read(fd_, inbox.data(), inbox.size());
    if (length <= 0) {
      if (length == 0 || errno == EBADFD) gone_ = true;
      return;
    }
    queue.admit(inbox.first(static_cast<std::size_t>(length)), now);
    ++counters_.tx.packets;
    bytes += static_cast<std::size_t>(length);
  }
}

}  // namespace usbeth::datapath
