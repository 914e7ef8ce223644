#include "trace/live_trace.hpp"

#include <fmt/core.h>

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
                     host::SystemFiles files)
    : files_(std::move(files)) {
  const auto device = device_in_port(port, files_);
  if (!device) throw Error(fmt::format("nothing is in USB port {}; see `usbeth list`", port));
  device_ = *device;
  open_first_of(sources);
  started_ = std::chrono::steady_clock::now();

  const SignalsBlocked blocked;
  lost_events_ = std::async(std::launch::async, [this, stop = stop_.get_future()] {
    // Poll on a timer, because waiting on the source would add a wake-up to every URB.
    while (stop.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout) {
      source_->collect(summariser_);
    }
    return source_->finish(summariser_);
  });
}

LiveTrace::~LiveTrace() {
  stop_ = {};  // a broken promise ends the thread too
  if (lost_events_.valid()) lost_events_.wait();
}

void LiveTrace::open_first_of(const std::vector<Source>& sources) {
  std::string reasons;
  for (const Source source : sources) {
    try {
      kind_ = source;
      source_ = (source == Source::usbmon ? open_usbmon : open_xhci)(device_, files_);
      return;
    } catch (const Error& error) {
      reasons += fmt::format("{}{}", reasons.empty() ? "" : ". Or: ", error.what());
    }
  }
  throw Error(fmt::format("cannot trace port {}: {}", device_.port, reasons));
}

void LiveTrace::stop() {
  if (length_) return;
  // Stop it from this thread, because the reader may be far behind.
  source_->stop();
  length_ = std::chrono::steady_clock::now() - started_;
  stop_.set_value();
}

Summary LiveTrace::finish() {
  stop();
  const std::uint64_t lost = lost_events_.get();
  source_.reset();

  Summary summary = summariser_.summary(std::chrono::duration_cast<Time>(length_.value()));
  summary.source = kind_ == Source::usbmon ? "usbmon" : "xhci";
  summary.has_status = kind_ == Source::usbmon;
  summary.lost_events = lost;
  if (lost != 0) {
    summary.warnings.push_back(fmt::format("{} events were lost, so the counts are too low", lost));
  }
  if (device_in_port(device_.port, files_) != device_) {
    summary.warnings.push_back(
        fmt::format("the device left port {}, and was not traced after that", device_.port));
  }
  return summary;
}

}  // namespace usbeth::trace
