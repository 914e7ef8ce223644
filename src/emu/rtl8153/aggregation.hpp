// The receive aggregation that is in force, which on later chips is not what the registers say.
#pragma once

#include <cstddef>
#include <cstdint>

#include "emu/chip_model.hpp"
#include "emu/rtl8153/registers.hpp"
#include "emu/rtl8153/revisions.hpp"

namespace usbeth::emu::rtl8153 {

class Aggregation {
 public:
  Aggregation(Registers& registers, Apply apply) : registers_(registers), apply_(apply) {}

  void registers_written();
  void fill_in(MacSettings& settings) const;

 private:
  Registers& registers_;
  Apply apply_;
  std::size_t size_ = 0;
  std::uint32_t timer_ticks_ = 0;
};

}  // namespace usbeth::emu::rtl8153
