#include "common/firmware_file.hpp"
#include "packets/patch_file.hpp"
#include "r8152/patch_file.hpp"
#include "targets.hpp"

namespace usbeth::fuzz {

void firmware(Bytes input) {
  namespace rtl = drivers::r8152;
  for (const std::uint32_t code : {rtl::A4, rtl::B2, rtl::C1, 0x7030U, 0x7410U}) {
    try {
      // With its hash put right, or nothing behind that check would be reached.
      const packets::Frame file = packets::sealed(drivers::unpack_firmware(input));
      const rtl::Patch patch = rtl::parse_patch(file, rtl::version_of(code));
      for (const auto& each : patch.blocks) {
        const auto* block = std::get_if<rtl::CodeBlock>(&each);
        if (block == nullptr) continue;
        require(block->address >= 0xe600 && block->code.size() % 4 == 0 &&
                block->address + block->code.size() <= rtl::PATCH_BASE &&
                rtl::PATCH_BREAKPOINTS + 2 * block->breakpoints.size() <= block->enable_register);
      }
    } catch (const Error&) {
      continue;  // how bad input is refused
    }
  }
}

Seeds firmware_seeds() {
  return {packets::patch_file("rtl8153a-4"), packets::patch_file("rtl8153b-2"),
          packets::patch_file("rtl8153c-1"), packets::patch_file("rtl8156a-2"),
          packets::patch_file("rtl8156b-2")};
}

}  // namespace usbeth::fuzz
