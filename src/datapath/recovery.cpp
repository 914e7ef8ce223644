#include "datapath/recovery.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace usbeth::datapath {

using namespace std::chrono_literals;

Recovery::Recovery(EventLoop& loop, Counters& counters, std::function<void(Remedy)> apply,
                   std::function<void()> resume)
    : loop_(loop), counters_(counters), apply_(std::move(apply)), resume_(std::move(resume)) {}

void Recovery::begin(const Fault& fault, Remedy least) {
  constexpr std::size_t incidents_kept = 32;
  const TimePoint now = loop_.now();
  active_ = true;
  timer_->start(plan_.begin(std::max(least, fault.remedy()), now, !fault.is_the_hosts()));
  // A fault that is back before anything has moved shows that the last remedy was not enough.
  if (!incidents_.empty() && fault.remedy() != Remedy::reopen && urbs() == urbs_at_remedy_ &&
      now - incidents_.back().began - incidents_.back().took.value_or(0s) < 1s) {
    incidents_.back().took.reset();
    return;
  }
  ++counters_.recoveries;
  if (incidents_.size() == incidents_kept) incidents_.pop_front();
  incidents_.push_back({now, fault.what(), plan_.remedy()});
  log_.write(log::Level::warning, fmt::format("{}; {}", fault.what(), describe(plan_.remedy())),
             now);
}

void Recovery::try_remedy() {
  const Remedy remedy = incidents_.back().remedy = plan_.remedy();
  try {
    apply_(remedy);
  } catch (const Fault& fault) {
    log::debug(fmt::format("{} failed: {}", describe(remedy), fault.what()));
    timer_->start(fault.is_the_hosts() ? plan_.repeat(remedy) : plan_.escalate(fault.remedy()));
    return;
  }
  active_ = false;
  plan_.succeeded(loop_.now());
  urbs_at_remedy_ = urbs();
  incidents_.back().took = loop_.now() - incidents_.back().began;
  resume_();
}

}  // namespace usbeth::datapath
