// The URBs of one adapter over a window, for a result.
#pragma once

#include <memory>
#include <string>

#include "observe/meter.hpp"
#include "result/result.hpp"

namespace usbeth::trace {
class LiveTrace;
}

namespace usbeth::rig {

// Traces from its construction, on a thread of its own: by the xHCI tracepoints, which disturb
// less, or else by usbmon.
class Tracer {
 public:
  // Takes a kernel driver's interface or usbeth's TAP. Throws Error, with the remedy, if it is not
  // on USB or neither source can be had.
  explicit Tracer(const std::string& interface);
  ~Tracer();

  // Call it once. Throws Error if the source failed meanwhile.
  result::UrbTrace finish();

 private:
  observe::Meter meter_;
  std::unique_ptr<trace::LiveTrace> recording_;
  observe::Sample start_;
};

}  // namespace usbeth::rig
