// The transfers that the host has queued on one endpoint.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "emu/reporter.hpp"

namespace usbeth::emu {

struct Request {
  std::uint64_t id = 0;
  std::uint8_t endpoint = 0;
  std::size_t length = 0;
  Bytes data;                         // OUT only
  std::optional<TimePoint> seen;      // by advance(), for the first time
  UsbStatus refusal = UsbStatus::ok;  // why it is to fail
};

class Endpoint {
 public:
  Endpoint(const Reporter& reporter, Counters::Endpoint& counters)
      : reporter_(reporter), counters_(counters) {}

  bool empty() const { return queue_.empty(); }
  std::size_t size() const { return queue_.size(); }
  const Request& front() const { return queue_.front(); }

  void push(const Request& request) { queue_.push_back(request); }

  // Takes over another queue's transfers, ahead of its own.
  void take_from(Endpoint& other) {
    queue_.insert(queue_.begin(), other.queue_.begin(), other.queue_.end());
    other.queue_.clear();
  }

  void stamp_new(TimePoint now) {
    for (auto it = queue_.rbegin(); it != queue_.rend() && !it->seen; ++it) it->seen = now;
  }

  // Completes the first transfer, having moved these bytes.
  void complete(UsbStatus status, Bytes moved = {}) {
    const Request request = queue_.front();
    queue_.erase(queue_.begin());
    ++counters_.urbs;
    counters_.bytes += moved.size();
    const bool is_in = (request.endpoint & 0x80) != 0;
    reporter_.completed(
        {request.id, request.endpoint, status, moved.size(), is_in ? moved : Bytes{}});
    if (is_in) complete_empty_requests();
  }

  // After a cancellation QEMU submits a read of length 0. It breaks if that gets data, or completes
  // out of order.
  void complete_empty_requests() {
    if (!empty() && front().length == 0) complete(UsbStatus::ok);
  }

  // Ends the chosen transfers without data, and tells whether there were any.
  template <typename Predicate>
  bool end_if(Predicate chosen, UsbStatus status) {
    return 0 != std::erase_if(queue_, [&](const Request& request) {
             if (!chosen(request)) return false;
             if (status != UsbStatus::cancelled) ++counters_.urbs;
             reporter_.completed({request.id, request.endpoint, status});
             return true;
           });
  }

 private:
  const Reporter& reporter_;
  Counters::Endpoint& counters_;
  std::vector<Request> queue_;  // short, and unlike a deque it stops allocating
};

}  // namespace usbeth::emu
