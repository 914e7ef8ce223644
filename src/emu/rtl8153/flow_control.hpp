// Whether the chip can send PAUSE frames.
//
// An RTL8156A that is disabled between a PAUSE and its release loses frames from then on. Realtek's
// remedy is to zero the pause levels before disabling it, and to restart the flow-control task
// before enabling it. The model asks for both, and until then sends no PAUSE.
#pragma once

#include <optional>

#include "emu/core.hpp"
#include "emu/rtl8153/registers.hpp"
#include "emu/rtl8153/revisions.hpp"

namespace usbeth::emu::rtl8153 {

class FlowControl {
 public:
  FlowControl(const Registers& registers, const Core& core, const Revision& revision)
      : registers_(registers), core_(core), revision_(revision) {}

  // Before a reset empties the FIFO.
  void registers_written();
  bool works() const;

 private:
  const Registers& registers_;
  const Core& core_;
  const Revision& revision_;
  bool was_enabled_ = false;
  bool is_stuck_ = false;
  bool levels_were_zero_ = false;  // when it was last disabled
  std::optional<TimePoint> task_stopped_at_;
};

}  // namespace usbeth::emu::rtl8153
