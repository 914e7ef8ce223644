#include "engine/recovery.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace usbeth::engine {

using namespace std::chrono_literals;

Recovery::Recovery(EventLoop& loop, Counters& counters, std::function<void(Remedy)> apply,
                   std::function<void()> resume)
    : loop_(loop), counters_(counters), apply_(std::move(apply)), resume_(std::move(resume)) {}

void Recovery::begin(const Fault& fault, Remedy least) {
  constexpr std::size_t incidents_kept = 32;
  const TimePoint now = loop_.now();
  least = std::max(least, fault.remedy());
  const Remedy tried = remedy_;
  if (has_returned(fault, least)) {
    try_again(fault, least);
  } else {
    remedy_ = least;
    timer_->start(pause_ = 0s);
  }
  failed_activity_ = fault.activity();
  // A fault that is back before anything has moved shows that the last remedy was not enough.
  if (!incidents_.empty() && fault.remedy() != Remedy::reopen && urbs() == urbs_at_remedy_ &&
      now - incidents_.back().began - incidents_.back().took.value_or(0s) < 1s) {
    incidents_.back().took.reset();
    return log_retry(tried, fault);
  }
  ++counters_.recoveries;
  if (incidents_.size() == incidents_kept) incidents_.pop_front();
  incidents_.push_back({now, fault.what(), remedy_});
  log_.write(log::Level::warning, fmt::format("{}; {}", fault.what(), describe(remedy_)), now);
}

bool Recovery::has_returned(const Fault& fault, Remedy least) const {
  if (!last_success_) return false;
  if (fault.activity() == failed_activity_ && good_urbs_at_remedy_ &&
      good_urbs_at_remedy_ == good_urbs(failed_activity_)) {
    return true;
  }
  // A poor cable gives an error now and then, and a reset for each would cost seconds of link.
  // A hang takes seconds to show again.
  return loop_.now() - *last_success_ < (least == Remedy::clear_halt ? 1s : 15s);
}

std::optional<std::uint64_t> Recovery::good_urbs(Activity activity) const {
  if (activity == Activity::receiving) return counters_.rx.urbs - counters_.rx.malformed_urbs;
  if (activity == Activity::sending) return counters_.tx.urbs;
  return std::nullopt;
}

void Recovery::log_retry(Remedy tried, const Fault& fault) {
  const std::string message =
      fmt::format("{} did not help: {}; {}", describe(tried), fault.what(), describe(remedy_));
  // An adapter may be away for weeks, and that was logged when it left.
  if (tried == Remedy::reopen && fault.adapter_is_away()) return log::debug(message);
  log_.write(log::Level::warning, message, loop_.now());
}

void Recovery::try_again(const Fault& fault, Remedy least) {
  // Opening again cures nothing that a reset did not, so only an adapter that is gone gets it.
  const Remedy stronger =
      remedy_ == Remedy::clear_halt ? Remedy::restart_mac : Remedy::reset_device;
  remedy_ = fault.out_of_memory() ? least : std::max(least, stronger);
  pause_ = std::clamp<Duration>(pause_ * 2, 20ms, remedy_ == Remedy::reopen ? 500ms : 4s);
  timer_->start(pause_);
}

void Recovery::try_remedy() {
  incidents_.back().remedy = remedy_;
  try {
    apply_(remedy_);
  } catch (const Fault& fault) {
    const Remedy tried = remedy_;
    try_again(fault, fault.out_of_memory() ? remedy_ : fault.remedy());
    return log_retry(tried, fault);
  }
  last_success_ = loop_.now();
  urbs_at_remedy_ = urbs();
  good_urbs_at_remedy_ = good_urbs(failed_activity_);
  incidents_.back().took = loop_.now() - incidents_.back().began;
  resume_();
}

}  // namespace usbeth::engine
