#include "datapath/recovery_plan.hpp"

#include <algorithm>

namespace usbeth::datapath {

using namespace std::chrono_literals;

Duration RecoveryPlan::begin(Remedy mildest, TimePoint now, bool may_escalate) {
  // A poor cable gives an error now and then, and a reset for each would cost seconds of link.
  // A hang takes seconds to show again.
  const Duration soon = mildest == Remedy::clear_halt ? 1s : 15s;
  if (last_success_ && now - *last_success_ < soon) {
    return may_escalate ? escalate(mildest) : repeat(mildest);
  }
  remedy_ = mildest;
  pause_ = {};
  return pause_;
}

Duration RecoveryPlan::escalate(Remedy mildest) {
  // Opening again cures nothing that a reset did not, so only an adapter that is gone gets it.
  const Remedy stronger =
      remedy_ == Remedy::clear_halt ? Remedy::restart_mac : Remedy::reset_device;
  return repeat(std::max(mildest, stronger));
}

Duration RecoveryPlan::repeat(Remedy remedy) {
  remedy_ = remedy;
  pause_ = std::clamp<Duration>(pause_ * 2, 20ms, remedy_ == Remedy::reopen ? 500ms : 4s);
  return pause_;
}

std::string_view describe(Remedy remedy) {
  switch (remedy) {
    case Remedy::clear_halt:
      return "clearing the halt";
    case Remedy::restart_mac:
      return "restarting the MAC";
    case Remedy::reset_device:
      return "resetting the adapter";
    case Remedy::reopen:
      break;
  }
  return "waiting for the adapter to return";
}

}  // namespace usbeth::datapath
