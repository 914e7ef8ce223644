// Traces one USB device for a while.
#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "trace/live_source.hpp"

namespace usbeth::trace {

enum class Source { usbmon, xhci };

// Collects from its construction, on a thread of its own that takes no signals.
class LiveTrace {
 public:
  // Uses the first of `sources` that works. Throws Error with each one's remedy if none does.
  LiveTrace(const std::string& port, const std::vector<Source>& sources,
            host::SystemFiles files = {});
  ~LiveTrace();

  // Call it once. Throws Error if the source failed meanwhile.
  Summary finish();
  // Stops tracing at once. finish() does so too, but then waits for the events to be read.
  void stop();

 private:
  void open_first_of(const std::vector<Source>& sources);

  host::SystemFiles files_;
  TracedDevice device_;
  Source kind_ = Source::usbmon;
  std::unique_ptr<LiveSource> source_;
  Summariser summariser_;
  std::chrono::steady_clock::time_point started_;
  std::optional<std::chrono::steady_clock::duration> length_;
  std::promise<void> stop_;
  std::future<std::uint64_t> lost_events_;  // the thread
};

}  // namespace usbeth::trace
