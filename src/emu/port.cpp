#include "emu/port.hpp"

#include <utility>

#include "emu/packet.hpp"

namespace usbeth::emu {

Port::Port(const Options& options, FarEnd& far_end, Callbacks callbacks, TimePoint now)
    : device_(options, far_end,
              {[this](const Completion& completion) { completed(completion); },
               std::move(callbacks.violated), std::move(callbacks.wrote)},
              now) {}

Port::Access::Access(Port& port, bool wakes) : port_(port), wakes_(wakes) {
  {
    const std::lock_guard turn(port.turnstile_);
    port.device_mutex_.lock();
  }
  port.take_submissions();
}

Port::Access::~Access() {
  port_.lost_.store(port_.is_lost(), std::memory_order_relaxed);
  const bool has_results = port_.publish();
  port_.device_mutex_.unlock();
  if (has_results) port_.results_ready_.ring();
  if (wakes_) port_.wake();
}

std::optional<TimePoint> Port::service() {
  // The time first, so that the device has every transfer that was submitted by then.
  const TimePoint time = now();
  const Access access(*this, false);
  device_.advance(time);
  const auto deadline = device_.next_deadline();
  if (deadline && *deadline <= time) return time;

  const std::lock_guard lock(mailbox_mutex_);
  if (!submitted_.empty()) return time;
  wake_for_any_ = true;
  wake_for_reads_ = reads_in_flight_ == 0;
  return deadline;
}

Counters Port::counters() const {
  const std::lock_guard turn(turnstile_);
  const std::lock_guard lock(device_mutex_);
  return device_.counters();
}

void Port::reserve(std::size_t transfers) {
  const Access access(*this);
  const std::lock_guard lock(mailbox_mutex_);
  in_flight_.resize(transfers);
  taken_.reserve(transfers);
  submitted_.reserve(transfers);
  finished_.reserve(transfers);
  published_.reserve(transfers);
}

void Port::post(const Submission& submission) {
  {
    const std::lock_guard lock(mailbox_mutex_);
    submitted_.push_back(submission);
    if (submission.is_bulk_in && !wake_for_reads_) return;
    if (!std::exchange(wake_for_any_, false)) return;
  }
  wake();
}

void Port::collect(std::vector<Result>& into) {
  const std::lock_guard lock(mailbox_mutex_);
  into.clear();
  into.swap(published_);
}

void Port::take_submissions() {
  {
    const std::lock_guard lock(mailbox_mutex_);
    taken_.swap(submitted_);
    wake_for_any_ = false;
  }
  for (const Submission& submission : taken_) {
    in_flight_[submission.id] = submission;
    if (submission.is_bulk_in) ++reads_in_flight_;
    if (is_lost()) {
      completed({submission.id, submission.endpoint, UsbStatus::no_device});
    } else if ((submission.endpoint & 0x80) != 0) {
      device_.submit_in(submission.id, submission.endpoint, submission.data.size());
    } else {
      device_.submit_out(submission.id, submission.endpoint, submission.data);
    }
  }
  taken_.clear();
}

void Port::completed(const Completion& completion) {
  const Submission& submission = in_flight_[completion.id];
  if (submission.is_bulk_in) --reads_in_flight_;
  copy_bytes(completion.data, submission.data);
  finished_.push_back({completion.id, completion.status, completion.actual});
}

// True if the driver must be woken.
bool Port::publish() {
  if (finished_.empty()) return false;
  const std::lock_guard lock(mailbox_mutex_);
  const bool was_empty = published_.empty();
  published_.insert(published_.end(), finished_.begin(), finished_.end());
  finished_.clear();
  return was_empty;
}

}  // namespace usbeth::emu
