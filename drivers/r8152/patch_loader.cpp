// Writes a patch, with the settings that Linux makes around each. What those mean is not published.
#include "r8152/bring_up.hpp"

#include <algorithm>

#include "r8152/await.hpp"
#include "r8152/patch_file.hpp"

namespace usbeth::drivers::r8152 {
namespace {

using namespace std::chrono_literals;

constexpr Register PATCH_GRANT{Space::phy, 0xb800};    // bit 6 follows the request
constexpr Register PATCH_REQUEST{Space::phy, 0xb820};  // bit 4
constexpr std::uint16_t PATCH_LOCK = 0xb82e;
constexpr Register PLA_PATCH_ENABLE{Space::pla, 0xfc38};
constexpr Register FIXES_0{Space::usb, 0xcfca}, FIXES_1{Space::usb, 0xcfcc};
constexpr Register FLOW_CONTROL_TIMER{Space::usb, 0xd340};
constexpr Register PATCH_CONTROL{Space::usb, 0xd334};

constexpr Register word_at(Space space, std::size_t address) {
  return {space, static_cast<std::uint16_t>(address)};
}

void write_breakpoints(Registers& r, Space space, std::size_t first,
                       const std::vector<std::uint16_t>& values) {
  for (std::size_t i = 0; i < values.size(); ++i) r.write(word_at(space, first + 2 * i), values[i]);
}

void write_code(ControlPipe& pipe, Registers& r, const Version& chip, const CodeBlock& block) {
  const Register enable{block.space, block.enable_register};
  r.write(enable, 0);
  r.write_bytes({block.space, PATCH_BREAKPOINTS},
                std::vector<std::uint8_t>(std::size_t{block.enable_register} - PATCH_BREAKPOINTS));
  pipe.pause(3ms);  // for the processor to leave the old patch
  r.write({block.space, PATCH_BASE}, 0);
  if (chip.code == A2 && block.space == Space::pla && !r.has({Space::pla, 0xd38e}, 0x0001)) {
    r.write({Space::pla, 0xd38c}, 0x0082);
    r.write({Space::pla, 0xd38e}, 0x0082);
  }

  constexpr std::size_t longest_write = 512;
  for (std::size_t at = 0; at < block.code.size(); at += longest_write) {
    r.write_bytes(word_at(block.space, block.address + at),
                  block.code.subspan(at, std::min(longest_write, block.code.size() - at)));
  }
  r.write({block.space, PATCH_BASE}, block.base);
  write_breakpoints(r, block.space, PATCH_BREAKPOINTS, block.breakpoints);
  if (block.enable) r.write(enable, *block.enable);
  if (block.version_register != 0) r.write({Space::usb, block.version_register, 1}, block.version);
}

bool is_current(Registers& r, const CodeBlock& block) {
  return block.version_register != 0 &&
         r.read({Space::usb, block.version_register, 1}) >= block.version;
}

void write_phy_code(ControlPipe& pipe, Registers& r, const PhyBlock& block) {
  const auto granted = [&] { return r.has(PATCH_GRANT, 0x0040); };
  r.set(PATCH_REQUEST, 0x0010);
  if (!wait_until(pipe, 5s, granted)) {
    r.clear(PATCH_REQUEST, 0x0010);
    throw Error("the PHY does not accept its firmware patch; replug it, or run without one");
  }
  r.write({Space::sram, block.key_address}, block.key);
  r.write({Space::sram, PATCH_LOCK}, 1);

  r.write({Space::sram, PHY_PATCH_MODE}, block.mode_before);
  r.write({Space::sram, PHY_PATCH_BASE}, block.base);
  r.write(SRAM_ADDRESS, PHY_PATCH_DATA);
  for (std::size_t at = 0; at < block.code.size(); at += 2)
    r.write(SRAM_DATA, load_le16(block.code, at));
  r.write({Space::sram, PHY_PATCH_ENABLE}, block.enable);
  write_breakpoints(r, Space::sram, PHY_PATCH_BREAKPOINTS, block.breakpoints);
  r.write({Space::sram, PHY_PATCH_MODE}, block.mode_after);

  r.write({Space::sram, 0}, 0);
  r.clear({Space::phy, PATCH_LOCK}, 0x0001);
  r.write({Space::sram, block.key_address}, 0);
  r.clear(PATCH_REQUEST, 0x0010);
  await(pipe, 5s, "restart its patched PHY", [&] { return !granted(); });
}

void before_patch(ControlPipe& pipe, Registers& r, const Version& chip) {
  if (chip.code == A2 || chip.code == A3) {
    await(pipe, 200ms, "idle its watchdog", [&] { return !r.has({Space::usb, 0xe404, 1}, 0x01); });
  }
  if (chip.code == A3) r.clear(FIXES_0, 0x4000);
  if (!chip.is_a()) r.write(FLOW_CONTROL_TIMER, 0x807d);
}

void after_patch(Registers& r, const Version& chip) {
  const auto flagged = [&] { return r.has({Space::usb, 0xcfef, 1}, 0x01); };
  switch (chip.code) {
    case A2:
      if (flagged()) r.write({Space::usb, 0xfc30}, 0x1578);
      r.write({Space::pla, 0xd388}, 2250);
      break;
    case A3:
      if (flagged()) r.set(PLA_PATCH_ENABLE, 0x0001);
      r.write({Space::pla, 0xd388}, 2250);
      r.write({Space::pla, 0xd398}, 0x0084);
      r.set(FIXES_0, 0x4000);
      r.set(USB2_PHY, 0x03);
      break;
    case A4:
      r.set(USB2_PHY, 0x03);
      r.set(FIXES_1, 0x0200);
      break;
    case B2:
      if (r.has({Space::usb, 0xd81f, 1}, 0x04)) r.set(PLA_PATCH_ENABLE, 0x0001);
      r.set(PATCH_CONTROL, 0x0002);
      r.set(FIRMWARE_TASKS, 0x0002);
      r.set(FIXES_1, 0x0200);
      break;
    default:
      r.set(PATCH_CONTROL, 0x0100);
      r.set(FIRMWARE_TASKS, 0x0002);
  }
}

}  // namespace

void load_patch(ControlPipe& pipe, Registers& r, const Version& chip, const Firmware& firmware) {
  const Patch patch = parse_patch(firmware.content, chip);
  before_patch(pipe, r, chip);
  for (const auto& block : patch.blocks) {
    if (const auto* code = std::get_if<CodeBlock>(&block)) {
      if (firmware.replaces_newer || !is_current(r, *code)) write_code(pipe, r, chip, *code);
    } else {
      write_phy_code(pipe, r, std::get<PhyBlock>(block));
    }
    r.forget_window();  // new code may move it
  }
  after_patch(r, chip);
}

}  // namespace usbeth::drivers::r8152
