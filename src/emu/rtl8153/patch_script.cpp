#include "emu/rtl8153/patch_script.hpp"

#include <utility>

namespace usbeth::emu::rtl8153 {
namespace {

constexpr Address script_buffer = 0x9a00;
constexpr std::size_t script_buffer_size = 2048;
constexpr std::size_t longest_script = 65536;
constexpr std::uint32_t end_marker = 0xffffffff;
constexpr Field script_runs{pla_space | 0xdc6a, 0x10};
constexpr Field script_prepared{0xd284, 0x44};
constexpr Field prepared_for_one_piece{0xd284, 0x40};

}  // namespace

void PatchScript::complain(const char* message) {
  core_.reporter.violate(ViolationKind::bad_patch, message);
}

void PatchScript::note_write(Address address, std::size_t size) {
  if (overlaps(address, size, pla::phy_base.address, 2)) window_moved_ = false;
  if (overlaps(address, size, script_buffer, script_buffer_size) && piece_.lasts(core_.now)) {
    complain("a piece of the PHY script was written before the last one was done (PLA 0xdc6a)");
  }
  if (!overlaps(address, size, script_runs.address, 1) || !registers_.has(script_runs)) return;
  piece_.start(core_.now);
  if (!phy_.may_be_patched()) {
    complain("the PHY script was started before the patch request was granted (PHY 0xb800)");
  } else if (!registers_.has(script_prepared)) {
    complain("a piece of the PHY script was started without setting 0x0044 in USB 0xd284");
  } else {
    replay();
  }
  registers_.set(prepared_for_one_piece, false);
}

void PatchScript::note_read(Address address, std::size_t size) {
  if (!overlaps(address, size, script_runs.address, 1)) return;
  piece_.poll();
  registers_.set(script_runs, piece_.lasts(core_.now));
}

void PatchScript::note_phy_access() {
  if (std::exchange(window_moved_, false)) {
    complain("the PHY script moved the PHY window, and the host did not set it again (PLA 0xe86c)");
  }
}

void PatchScript::replay() {
  for (Address at = 0; at < script_buffer_size; at += 4) {
    const Bytes pair = registers_.at(script_buffer + at, 4);
    if (replayed_.size() < longest_script) {
      for (const std::uint8_t byte : pair) replayed_.push_back(byte);
    }
    if (load_le32(pair, 0) == end_marker) return;
    const Address address = pla_space | load_le16(pair, 0);
    if (address == pla::phy_base.address) {
      registers_.put(pla::phy_base, load_le16(pair, 2));
      window_moved_ = true;
    } else if (in_phy_window(address)) {
      phy_.replay(registers_.phy_address(address), load_le16(pair, 2));
    } else {
      return complain("the PHY script writes outside the PHY window, or lacks its end marker");
    }
  }
}

}  // namespace usbeth::emu::rtl8153
