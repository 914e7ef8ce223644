#include "r8152/bring_up.hpp"

#include <algorithm>

#include "common/wait.hpp"
#include "r8152/patch_file.hpp"
#include "usbeth/log.hpp"

namespace usbeth::drivers::r8152 {
namespace {

using namespace std::chrono_literals;

constexpr std::uint16_t PATCH_LOCK = 0xb82e;
constexpr Register phy_patch_version{Space::sram, PHY_PATCH_VERSION};

constexpr Register word_at(Space space, std::size_t address) {
  return {space, static_cast<std::uint16_t>(address)};
}

template <typename Write>
void in_pieces(Bytes data, std::size_t longest, Write write) {
  for (std::size_t at = 0; at < data.size(); at += longest)
    write(at, data.subspan(at, std::min(longest, data.size() - at)));
}

// Writes one block after another.
class PatchWriter {
 public:
  PatchWriter(ControlPipe& pipe, Registers& r, const Version& chip, bool replaces_newer)
      : pipe_(pipe), r_(r), chip_(chip), replaces_newer_(replaces_newer) {}

  void operator()(const CodeBlock& block) {
    const Register version{Space::usb, block.version_register, 1};
    if (block.version_register != 0 && is_current(version, block.version)) return;
    const Register enable{block.space, block.enable_register};
    r_.write(enable, 0);
    r_.write_bytes(
        {block.space, PATCH_BREAKPOINTS},
        std::vector<std::uint8_t>(std::size_t{block.enable_register} - PATCH_BREAKPOINTS));
    pipe_.pause(3ms);  // for the processor to leave the old patch
    r_.write({block.space, PATCH_BASE}, 0);
    if (chip_.code == A2 && block.space == Space::pla && !r_.has({Space::pla, 0xd38e}, 0x0001)) {
      r_.write({Space::pla, 0xd38c}, 0x0082);
      r_.write({Space::pla, 0xd38e}, 0x0082);
    }

    write_memory(block.space, block.address, block.code);
    r_.write({block.space, PATCH_BASE}, block.base);
    for (std::size_t i = 0; i < block.breakpoints.size(); ++i)
      r_.write(word_at(block.space, PATCH_BREAKPOINTS + 2 * i), block.breakpoints[i]);
    if (block.enable) r_.write(enable, *block.enable);
    if (block.version_register != 0) r_.write(version, block.version);
  }

  void operator()(const PhyVersion& block) {
    phy_is_current_ = is_current(phy_patch_version, block.version);
    if (!phy_is_current_) r_.write(phy_patch_version, block.version);
  }

  void operator()(const PhyStart& block) {
    if (phy_is_current_) return;
    stop_phy();
    write_sram({block.key, {PATCH_LOCK, 1}});
  }

  void operator()(const PhyCode& block) {
    if (phy_is_current_) return;
    write_sram(block.before);
    r_.write(SRAM_ADDRESS, block.port);
    for (std::size_t at = 0; at < block.code.size(); at += 2)
      r_.write(SRAM_DATA, load_le16(block.code, at));
    write_sram(block.after);
  }

  void operator()(const PhyBits& block) {
    if (phy_is_current_) return;
    r_.write(PATCH_REQUEST, (r_.read(PATCH_REQUEST) & block.keep) ^ block.flip);
  }

  void operator()(const PhyStop& block) {
    if (phy_is_current_) return;
    r_.write({Space::sram, 0}, 0);
    r_.clear({Space::phy, PATCH_LOCK}, 0x0001);
    r_.write({Space::sram, block.key_address}, 0);
    restart_phy_processor(pipe_, r_);
  }

  void operator()(const PhyScript& block) {
    if (is_current(phy_patch_version, block.version)) return;
    stop_phy();
    bool going = true;
    in_pieces(block.code, 2048,
              [&](std::size_t, Bytes piece) { going = going && run_script(piece); });
    r_.forget_window();
    restart_phy_processor(pipe_, r_);
    // One of Realtek's own files fails this, with no harm seen.
    if (r_.read(phy_patch_version) != block.version)
      log::warning("the PHY does not show the version of its patch; going on");
  }

 private:
  void stop_phy() {
    if (stop_phy_processor(pipe_, r_)) return;
    throw Error("the PHY does not accept its firmware patch; replug it, or run without one");
  }

  // False if the chip is still at it, and so must not be given the next piece.
  bool run_script(Bytes piece) {
    r_.set(PHY_LOADER, LOADER_DONE | LOADER_RESTORE);
    write_memory(Space::usb, SCRIPT_BUFFER, piece);
    r_.set(PINS, 0x0010);
    return wait_until(pipe_, 1s, [this] { return !r_.has(PINS, 0x0010); });
  }

  bool is_current(Register where, std::uint32_t version) {
    return !replaces_newer_ && r_.read(where) >= version;
  }

  void write_memory(Space space, std::size_t address, Bytes data) {
    in_pieces(data, 512, [&](std::size_t at, Bytes piece) {
      r_.write_bytes(word_at(space, address + at), piece);
    });
  }

  void write_sram(const std::vector<SramWrite>& writes) {
    for (const auto& [address, value] : writes) r_.write({Space::sram, address}, value);
  }

  ControlPipe& pipe_;
  Registers& r_;
  const Version& chip_;
  bool replaces_newer_;
  bool phy_is_current_ = false;
};

}  // namespace

void load_patch(ControlPipe& pipe, Registers& r, const Version& chip, const Firmware& firmware) {
  const Patch patch = parse_patch(firmware.content, chip);
  if (const Step before = chip.revision->before_patch) before(pipe, r, chip);
  PatchWriter writer(pipe, r, chip, firmware.replaces_newer);
  for (const PatchBlock& block : patch.blocks) {
    std::visit(writer, block);
    r.forget_window();  // new code may move it
  }
  if (const Step after = chip.revision->after_patch) after(pipe, r, chip);
}

}  // namespace usbeth::drivers::r8152
