// Which remedy to try next, and when. A fault that is back soon after a remedy, or a remedy that
// fails, calls for the next stronger one; the pauses grow while nothing helps.
#pragma once

#include <optional>
#include <string_view>

#include "datapath/fault.hpp"
#include "usbeth/event_loop.hpp"

namespace usbeth::datapath {

class RecoveryPlan {
 public:
  // Each returns the pause before remedy(): for a new fault, for a remedy that failed, and for one
  // that is only to be tried again.
  Duration begin(Remedy mildest, TimePoint now, bool may_escalate);
  Duration escalate(Remedy mildest);
  Duration repeat(Remedy remedy);
  void succeeded(TimePoint now) { last_success_ = now; }

  Remedy remedy() const { return remedy_; }

 private:
  Remedy remedy_ = Remedy::clear_halt;
  Duration pause_{};
  std::optional<TimePoint> last_success_;
};

std::string_view describe(Remedy remedy);

}  // namespace usbeth::datapath
