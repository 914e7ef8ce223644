// Where firmware patches for the PLA's and the USB side's processors land. They are not run.
#pragma once

#include <array>
#include <vector>

#include "emu/core.hpp"
#include "emu/rtl8153/registers.hpp"
#include "emu/rtl8153/revisions.hpp"

namespace usbeth::emu::rtl8153 {

class PatchMemory {
 public:
  PatchMemory(const Registers& registers, Core& core, const PatchLayout& layout);

  // Before every write to a register, and after every request that writes.
  void note_write(Address address, std::size_t size);
  void registers_written();
  std::vector<CodePatch> patches() const;

 private:
  struct Processor {
    Address space = 0;
    Address code = 0;
    std::size_t breakpoints = 0;
    Address version = 0;  // in the USB space
    std::size_t code_size = 0;
    bool runs = false;
    TimePoint stopped_at{};
  };

  std::uint16_t word(Address address) const;
  // One bit for each breakpoint; the register follows the last of them.
  std::uint16_t enabled(const Processor& processor) const;

  const Registers& registers_;
  Core& core_;
  std::array<Processor, 2> processors_;
};

}  // namespace usbeth::emu::rtl8153
