// The tracepoints of the packets that one interface receives.
//
// They tell only the interface's name, and every container has an eth0. So where another network
// namespace has the same name, probes on them compare the address of the packet's net_device
// instead. Those cost more for each packet, and not every kernel has them.
#pragma once

#include <optional>
#include <string>

#include "trace/tracepoints.hpp"

namespace usbeth::trace {

class PacketEvents {
 public:
  // Enables them, which must come before any other tracepoint is. Throws Error.
  PacketEvents(Tracepoints& tracepoints, std::string interface, host::SystemFiles files);

  // Just before the recording starts, and just after it stops.
  void start() { at_start_ = received(); }
  void stop() { at_stop_ = received(); }
  // If the `traced` packets may include another interface's.
  std::optional<std::string> warning(std::uint64_t traced) const;

 private:
  std::optional<std::uint64_t> received() const;

  std::string interface_;
  host::SystemFiles files_;
  std::string no_probes_;  // why not, although they are needed
  std::optional<std::uint64_t> at_start_, at_stop_;
};

}  // namespace usbeth::trace
