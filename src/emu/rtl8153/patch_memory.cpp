#include "emu/rtl8153/patch_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace usbeth::emu::rtl8153 {
namespace {

constexpr Address code_end = 0xfc20;
constexpr Address patch_base = 0xfc26;
constexpr Address first_breakpoint = 0xfc28;
constexpr std::chrono::milliseconds time_to_stop{3};

}  // namespace

PatchMemory::PatchMemory(const Registers& registers, Core& core, const PatchLayout& layout)
    : registers_(registers), core_(core) {
  processors_ = {{{pla_space, 0xf800, layout.pla_breakpoints, 0xcfd6},
                  {0, layout.usb_code, layout.usb_breakpoints, 0xcfd7}}};
}

std::uint16_t PatchMemory::word(Address address) const {
  return load_le16(registers_.at(address, 2), 0);
}

std::uint16_t PatchMemory::enabled(const Processor& processor) const {
  const auto after = static_cast<Address>(first_breakpoint + 2 * processor.breakpoints);
  return static_cast<std::uint16_t>(
      registers_.get({processor.space | after, (1U << processor.breakpoints) - 1}));
}

void PatchMemory::note_write(Address address, std::size_t size) {
  Processor& processor = processors_[address >= pla_space ? 0 : 1];
  const Address offset = address - processor.space;
  if (offset < processor.code || offset >= code_end) return;
  if (enabled(processor) != 0 || word(processor.space | patch_base) != 0 ||
      core_.now < processor.stopped_at) {
    core_.reporter.violate(ViolationKind::bad_patch,
                           fmt::format("{} code was written over a patch that is still running",
                                       processor.space == pla_space ? "PLA" : "USB"));
  }
  if (offset == processor.code) processor.code_size = 0;
  processor.code_size = std::max(processor.code_size, offset - processor.code + size);
}

void PatchMemory::registers_written() {
  for (Processor& processor : processors_) {
    const bool ran = std::exchange(processor.runs, enabled(processor) != 0);
    if (ran && !processor.runs) processor.stopped_at = core_.now + time_to_stop;
  }
}

std::vector<CodePatch> PatchMemory::patches() const {
  std::vector<CodePatch> all;
  for (const Processor& processor : processors_) {
    if (processor.code_size == 0) continue;
    const Bytes code = registers_.at(processor.space | processor.code, processor.code_size);
    CodePatch patch{.space = processor.space == pla_space ? "pla" : "usb",
                    .address = static_cast<std::uint16_t>(processor.code),
                    .code = {code.begin(), code.end()},
                    .base = word(processor.space | patch_base),
                    .enable = enabled(processor),
                    .version = registers_.at(processor.version, 1)[0]};
    for (Address i = 0; i < processor.breakpoints; ++i) {
      patch.breakpoints.push_back(word(processor.space | (first_breakpoint + 2 * i)));
    }
    all.push_back(std::move(patch));
  }
  return all;
}

}  // namespace usbeth::emu::rtl8153
