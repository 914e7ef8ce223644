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

struct InterruptOptions {
  struct Span {
    Nanos after{};  // the trace's start
    Nanos length{};
  };

  std::string interface;  // on which the device's packets enter the stack, if any
  std::optional<Span> timeline;
};

inline constexpr const char* reader_thread_name = "usbeth-trace";

// Every call may throw Error.
class LiveSource {
 public:
  virtual ~LiveSource() = default;
  // The kernel buffers events from now on.
  virtual void start() = 0;
  // Takes what is waiting, and returns even if events come faster than that.
  virtual void collect(Summariser& into) = 0;
  // Ends the events now, if the source can. Another thread may be in collect().
  virtual void stop() {}
  // After stop(): takes all events up to this moment. Returns how many were lost in all.
  virtual std::uint64_t finish(Summariser& into) = 0;
  // After finish(), if the source sees them.
  virtual void add_interrupts(Summary& /*summary*/) {}
};

// These throw Error with the remedy.
std::unique_ptr<LiveSource> open_usbmon(const TracedDevice& device, const host::SystemFiles& files);
std::unique_ptr<LiveSource> open_xhci(const TracedDevice& device, const InterruptOptions& options,
                                      const host::SystemFiles& files);

}  // namespace usbeth::trace
