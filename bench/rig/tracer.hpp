// The interrupts and URBs of one adapter over a window, for a result.
#pragma once

#include <memory>
#include <string>

#include "observe/meter.hpp"
#include "result/result.hpp"

namespace usbeth::trace {
class LiveTrace;
}

namespace usbeth::rig {

// Switching tracepoints on and off takes time, so it is made before the traffic starts, and
// finished after its end.
class Tracer {
 public:
  // Takes a kernel driver's interface or usbeth's TAP. Throws Error, with the remedy, if it is not
  // on USB or neither source can be had.
  explicit Tracer(const std::string& interface);
  ~Tracer();

  void start();
  void stop();
  // Call it once. Throws Error if a source failed meanwhile.
  result::UrbTrace finish();

 private:
  observe::Meter meter_;
  std::unique_ptr<trace::LiveTrace> recording_;
  observe::Sample start_;
  result::Window window_;
};

}  // namespace usbeth::rig
