#include "trace/live_trace.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>

#include "usbeth/error.hpp"
#include "usbeth/signals_blocked.hpp"

namespace usbeth::trace {

std::optional<TracedDevice> device_in_port(const std::string& port,
                                           const host::SystemFiles& files) {
  const std::string folder = "/sys/bus/usb/devices/" + port;
  const auto bus = files.read_number(folder + "/busnum");
  const auto address = files.read_number(folder + "/devnum");
  if (!bus || !address) return std::nullopt;
  return TracedDevice{port, static_cast<unsigned>(*bus), static_cast<unsigned>(*address)};
}

LiveTrace::LiveTrace(const std::string& port, const std::vector<Source>& sources,
                     host::SystemFiles files, const InterruptOptions& options)
    : files_(std::move(files)) {
  const auto device = device_in_port(port, files_);
  if (!device) throw Error(fmt::format("nothing is in USB port {}; see `usbeth list`", port));
  device_ = *device;
  std::string reasons;
  for (const Source source : sources) {
    try {
      if (source == Source::xhci) {
        feeds_.push_back({source, open_xhci(device_, options, files_)});
      } else if (feeds_.empty()) {
        feeds_.push_back({source, open_usbmon(device_, files_)});
      }
    } catch (const Error& error) {
      if (source == Source::xhci) no_tracepoints_ = error.what();
      reasons += fmt::format("{}{}", reasons.empty() ? "" : ". Or: ", error.what());
    }
  }
  if (feeds_.empty()) throw Error(fmt::format("cannot trace port {}: {}", port, reasons));
}

LiveTrace::~LiveTrace() {
  stop_ = {};  // a broken promise ends the thread too
  if (lost_events_.valid()) lost_events_.wait();
}

void LiveTrace::start() {
  for (const Feed& feed : feeds_) feed.source->start();
  started_ = std::chrono::steady_clock::now();
  const SignalsBlocked blocked;
  lost_events_ =
      std::async(std::launch::async, &LiveTrace::read_until_stopped, this, stop_.get_future());
}

std::uint64_t LiveTrace::read_until_stopped(std::future<void> stop) {
  ::pthread_setname_np(::pthread_self(), reader_thread_name);
  // Poll on a timer, because waiting on the source would add a wake-up to every URB.
  while (stop.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout) {
    for (Feed& feed : feeds_) feed.source->collect(feed.summariser);
  }
  stop.get();  // throws if the trace was abandoned
  std::optional<std::uint64_t> lost_by_first;
  for (Feed& feed : feeds_) {
    const std::uint64_t lost = feed.source->finish(feed.summariser);
    lost_by_first = lost_by_first.value_or(lost);
  }
  return lost_by_first.value_or(0);
}

void LiveTrace::stop() {
  if (length_) return;
  // Stop them from this thread, because the reader may be far behind.
  for (const Feed& feed : feeds_) feed.source->stop();
  length_ = std::chrono::steady_clock::now() - started_;
  stop_.set_value();
}

Summary LiveTrace::finish() {
  stop();
  const std::uint64_t lost = lost_events_.get();
  const Feed& first = feeds_.front();
  Summary summary = first.summariser.summary(std::chrono::duration_cast<Time>(length_.value()));
  summary.source = first.kind == Source::usbmon ? "usbmon" : "xhci";
  summary.has_status = first.kind == Source::usbmon;
  summary.lost_events = lost;
  for (const Feed& feed : feeds_) feed.source->add_interrupts(summary);
  feeds_.clear();

  if (const auto most = std::max(lost, summary.interrupts ? summary.interrupts->lost_events : 0)) {
    summary.warnings.push_back(fmt::format("{} events were lost, so the counts are too low", most));
  }
  if (!no_tracepoints_.empty()) {
    summary.warnings.push_back("interrupts were not traced: " + no_tracepoints_);
  }
  if (summary.timeline && summary.timeline->cut_short) {
    summary.warnings.push_back(
        fmt::format("the timeline holds {} events at most, so it ends after {:.3f} s",
                    TimelineBuilder::most_slices,
                    std::chrono::duration<double>(summary.timeline->length).count()));
  }
  if (device_in_port(device_.port, files_) != device_) {
    summary.warnings.push_back(
        fmt::format("the device left port {}, and was not traced after that", device_.port));
  }
  return summary;
}

}  // namespace usbeth::trace
