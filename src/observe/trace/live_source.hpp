// The kernel's two ways of showing one device's URBs as they happen.
#pragma once

#include <memory>
#include <string>

#include "host/system_files.hpp"
#include "trace/summary.hpp"

namespace usbeth::trace {

struct TracedDevice {
  std::string port;
  unsigned bus = 0;
  unsigned address = 0;

  bool operator==(const TracedDevice&) const = default;
};

// Empty if nothing is in that port.
std::optional<TracedDevice> device_in_port(const std::string& port, const host::SystemFiles& files);

// The kernel buffers events from its construction on. Every call may throw Error.
class LiveSource {
 public:
  virtual ~LiveSource() = default;
  // Takes what is waiting, and returns even if events come faster than that.
  virtual void collect(Summariser& into) = 0;
  // Ends the events now, if the source can. Another thread may be in collect().
  virtual void stop() {}
  // Takes all events up to this moment, and no later one. Returns how many were lost in all.
  virtual std::uint64_t finish(Summariser& into) = 0;
};

// These throw Error with the remedy.
std::unique_ptr<LiveSource> open_usbmon(const TracedDevice& device, const host::SystemFiles& files);
std::unique_ptr<LiveSource> open_xhci(const TracedDevice& device, const host::SystemFiles& files);

// A line of the tracepoints' trace_pipe, which does not tell the bus.
std::optional<UrbEvent> parse_xhci_line(std::string_view line, unsigned bus);

}  // namespace usbeth::trace
