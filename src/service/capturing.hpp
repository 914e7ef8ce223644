// `usbeth capture`: an adapter that feeds a capture file, with no TAP.
#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>

#include "capture/recorder.hpp"
#include "service/service.hpp"

namespace usbeth::service {

struct CaptureRequest {
  std::string output;  // a file or a named pipe; "-" is standard output
  std::string filter;
  capture::Options options;
  std::optional<Duration> time;  // from first carrier
  bool promiscuous = true;
  std::optional<unsigned> mtu;  // by default, the chip's largest
  // Called every second, with the frames per second since the last call.
  std::function<void(const capture::Totals&, double)> progress;
};

struct CaptureResult {
  capture::Totals totals;
  int output_error = 0;
  std::exception_ptr failure;  // of the adapter or the hand-back, after the capture had begun
};

// Captures until a signal, the count, the time or the output's end, and gives the adapter back.
// Then writes what is left, unless another signal comes; `output_error` is ECANCELED then.
CaptureResult run_capture(Config config, CaptureRequest request);

}  // namespace usbeth::service
