// Traces one USB device for a while.
#pragma once

#include <future>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "trace/live_source.hpp"

namespace usbeth::trace {

enum class Source { usbmon, xhci };

// Collects on a thread of its own, which takes no signals.
class LiveTrace {
 public:
  // Counts URBs by the first of `sources` that works, and interrupts if the tracepoints are among
  // them. Throws Error with each one's remedy if none works.
  LiveTrace(const std::string& port, const std::vector<Source>& sources, host::SystemFiles files,
            const InterruptOptions& options);
  ~LiveTrace();

  // Why interrupts will not be traced, although the tracepoints were asked for; or nothing.
  const std::string& no_tracepoints() const { return no_tracepoints_; }

  // Unlike the constructor, it takes next to no time.
  void start();
  // Stops tracing at once. finish() does so too, but then waits for the events to be read.
  void stop();
  // Call it once. Throws Error if a source failed meanwhile.
  Summary finish();

 private:
  struct Feed {
    Source kind = Source::usbmon;
    std::unique_ptr<LiveSource> source;
    Summariser summariser;
  };

  std::uint64_t read_until_stopped(std::future<void> stop);

  host::SystemFiles files_;
  TracedDevice device_;
  std::list<Feed> feeds_;
  std::string no_tracepoints_;  // why not
  std::chrono::steady_clock::time_point started_;
  std::optional<std::chrono::steady_clock::duration> length_;
  std::promise<void> stop_;
  std::future<std::uint64_t> lost_events_;  // the thread
};

}  // namespace usbeth::trace
