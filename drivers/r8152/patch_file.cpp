#include "r8152/patch_file.hpp"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "common/firmware_file.hpp"
#include "usbeth/chip.hpp"
#include "usbeth/log.hpp"

namespace usbeth::drivers::r8152 {
namespace {

constexpr std::size_t hash_size = 32, first_block = 64, block_header = 8;
constexpr std::uint32_t END = 0, PLA_CODE = 1, USB_CODE = 2, PHY_START = 3, PHY_STOP = 4,
                        PHY_CODE = 5;

void demand(bool holds, const char* otherwise) {
  if (!holds) throw Error(otherwise);
}

Bytes code_of(Bytes block, std::size_t fields, std::size_t unit) {
  demand(block.size() >= fields, "a block is too short");
  const std::size_t start = load_le16(block, 8);
  demand(start >= fields && start < block.size() && (block.size() - start) % unit == 0,
         "a block's code does not fit it");
  return block.subspan(start);
}

// `at` holds their number, and `listed` values follow.
std::vector<std::uint16_t> breakpoints_of(Bytes block, std::size_t at, std::size_t listed,
                                          std::size_t most) {
  const std::size_t count = load_le16(block, at);
  demand(count <= most, "it has more breakpoints than the chip");
  std::vector<std::uint16_t> values;
  for (std::size_t i = 0; i < listed; ++i) {
    const std::uint16_t value = load_le16(block, at + 2 + 2 * i);
    if (i < count) values.push_back(value);
    demand(i < count || value == 0, "it sets a breakpoint that it does not count");
  }
  return values;
}

CodeBlock parse_code(Bytes block, Space space, const Version& chip) {
  const bool later_usb = space == Space::usb && !chip.is_a();
  const std::size_t slots = later_usb || chip.code == C1 ? 16 : 8;
  const Bytes code = code_of(block, 63, 4);
  CodeBlock parsed{.space = space,
                   .address = load_le16(block, 10),
                   .code = code,
                   .base = load_le16(block, 14),
                   .enable_register = static_cast<std::uint16_t>(PATCH_BREAKPOINTS + 2 * slots),
                   .breakpoints = breakpoints_of(block, 22, 16, slots),
                   .version_register = load_le16(block, 60),
                   .version = block[62]};
  const std::uint16_t enable_register = load_le16(block, 16);
  if (enable_register != 0) parsed.enable = load_le16(block, 18);
  demand(parsed.address == (later_usb ? 0xe600 : 0xf800) && load_le16(block, 12) == PATCH_BASE &&
             load_le16(block, 20) == PATCH_BREAKPOINTS &&
             (enable_register == 0 || enable_register == parsed.enable_register) &&
             (parsed.version_register == 0 || parsed.version_register >> 8 == 0xcf),
         "its addresses are not this chip's");
  demand(parsed.address + code.size() <= PATCH_BASE, "its code is too long for the chip");
  return parsed;
}

void parse_phy_code(Bytes block, PhyBlock& parsed) {
  parsed.code = code_of(block, 40, 2);
  demand(load_le16(block, 10) == PHY_PATCH_DATA && load_le16(block, 12) == PHY_PATCH_BASE &&
             load_le16(block, 16) == PHY_PATCH_ENABLE && load_le16(block, 20) == PHY_PATCH_MODE &&
             load_le16(block, 28) == PHY_PATCH_BREAKPOINTS,
         "its addresses are not this PHY's");
  parsed.base = load_le16(block, 14);
  parsed.enable = load_le16(block, 18);
  parsed.mode_before = load_le16(block, 22);
  parsed.mode_after = load_le16(block, 24);
  parsed.breakpoints = breakpoints_of(block, 30, 4, 4);
}

std::string checked_version(Bytes file, const Version& chip) {
  demand(file.size() >= first_block, "it is too short");
  std::array<std::uint8_t, hash_size> hash{};
  demand(SHA256(&file[hash_size], file.size() - hash_size, hash.data()) != nullptr,
         "libcrypto offers no SHA-256");
  demand(std::ranges::equal(hash, file.first(hash_size)), "its SHA-256 does not match");
  const Bytes field = file.subspan(hash_size, first_block - hash_size);
  std::string text = printable(std::string(field.begin(), std::ranges::find(field, 0)));
  // The steps of one revision share their addresses, but not the ROM that is patched.
  if (text.starts_with("rtl") && !text.starts_with(chip.patch)) {
    throw Error(fmt::format("it is {}, and this chip takes {}", text, chip.patch));
  }
  return text;
}

}  // namespace

Patch parse_patch(Bytes file, const Version& chip) {
  Patch patch{checked_version(file, chip)};
  PhyBlock phy;
  bool in_phy = false;
  unsigned seen = 0;
  for (std::size_t at = first_block; at < file.size();) {
    demand(file.size() - at >= block_header, "its last block is cut short");
    const std::uint32_t type = load_le32(file, at);
    const std::size_t length = load_le32(file, at + 4);
    demand(length >= block_header && length <= file.size() - at, "a block's length is wrong");
    const Bytes block = file.subspan(at, length);
    at += round_up(length, 8);
    if (type == END) break;
    demand(type <= USB_CODE || (type <= PHY_CODE && chip.is_a()),
           "it has a block for another chip");
    demand((seen >> type & 1) == 0 && in_phy == (type == PHY_CODE || type == PHY_STOP),
           "its blocks are repeated or out of order");
    seen |= 1U << type;

    if (type == PHY_START) {
      demand(length == 16, "a block's length is wrong");
      phy = {.key_address = load_le16(block, 8), .key = load_le16(block, 10)};
      in_phy = true;
    } else if (type == PHY_CODE) {
      parse_phy_code(block, phy);
    } else if (type == PHY_STOP) {
      if (!phy.code.empty()) patch.blocks.emplace_back(phy);
      in_phy = false;
    } else {
      patch.blocks.emplace_back(
          parse_code(block, type == PLA_CODE ? Space::pla : Space::usb, chip));
    }
  }
  demand(!in_phy, "its PHY patch has no end");
  demand(!patch.blocks.empty(), "it holds no code");
  return patch;
}

std::optional<Firmware> find_firmware(const ChipIdentity& chip,
                                      const std::optional<std::string>& file,
                                      std::string& warning) {
  const Version version =
      version_of(static_cast<std::uint32_t>(std::stoul(chip.version, nullptr, 16)));
  if (version.patch.empty()) {
    if (!file) return std::nullopt;
    throw OptionError(OptionError::Option::firmware,
                      fmt::format("this {} (version {}) takes no firmware; leave it out", chip.name,
                                  chip.version));
  }
  const std::string name = fmt::format("rtl_nic/{}.fw", version.patch);
  const auto path = file ? file : find_firmware_file(name, firmware_folders());
  if (!path) {
    warning = fmt::format(
        "{} is not in /lib/firmware, so no patch is loaded; install it (Debian: "
        "firmware-realtek)",
        name);
    return std::nullopt;
  }
  try {
    Firmware firmware{.content = read_firmware_file(*path), .replaces_newer = file.has_value()};
    firmware.version = parse_patch(firmware.content, version).version;
    return firmware;
  } catch (const Error& error) {
    throw Error(fmt::format("the firmware {} is refused: {}; the chip needs a good {}.fw",
                            printable(*path), error.what(), version.patch));
  }
}

}  // namespace usbeth::drivers::r8152
