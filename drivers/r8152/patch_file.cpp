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

CodeBlock parse_code(Bytes block, Space space, const PatchArea& area) {
  const std::size_t slots = area.breakpoints;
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
  demand(parsed.address == area.address && load_le16(block, 12) == PATCH_BASE &&
             load_le16(block, 20) == PATCH_BREAKPOINTS &&
             (enable_register == 0 || enable_register == parsed.enable_register) &&
             (parsed.version_register == 0 || parsed.version_register >> 8 == 0xcf),
         "its addresses are not this chip's");
  demand(parsed.address + code.size() <= PATCH_BASE, "its code is too long for the chip");
  return parsed;
}

SramWrite write_at(Bytes block, std::size_t at) {
  return {load_le16(block, at), load_le16(block, at + 2)};
}

PhyCode parse_phy_code_8153(Bytes block) {
  const Bytes code = code_of(block, 40, 2);
  demand(load_le16(block, 10) == PHY_PATCH_DATA && load_le16(block, 12) == PHY_PATCH_BASE &&
             load_le16(block, 16) == PHY_PATCH_ENABLE && load_le16(block, 20) == PHY_PATCH_MODE &&
             load_le16(block, 28) == PHY_PATCH_BREAKPOINTS,
         "its addresses are not this PHY's");
  PhyCode parsed{.before = {write_at(block, 20), write_at(block, 12)},
                 .port = PHY_PATCH_DATA,
                 .code = code,
                 .after = {write_at(block, 16)}};
  std::uint16_t address = PHY_PATCH_BREAKPOINTS;
  for (const std::uint16_t value : breakpoints_of(block, 30, 4, 4)) {
    parsed.after.push_back({address, value});
    address += 2;
  }
  parsed.after.push_back({PHY_PATCH_MODE, load_le16(block, 24)});
  return parsed;
}

PhyCode parse_phy_code_8156(Bytes block) {
  const Bytes code = code_of(block, 58, 2);
  const std::size_t settings = block[56], breakpoints = block[57];
  demand(settings <= 2 && breakpoints <= 8, "it has more breakpoints than the chip");
  PhyCode parsed{.port = load_le16(block, 10), .code = code};
  for (std::size_t i = 0; i < settings; ++i) parsed.before.push_back(write_at(block, 12 + 4 * i));
  for (std::size_t i = 0; i < breakpoints; ++i) parsed.after.push_back(write_at(block, 20 + 4 * i));
  const SramWrite enable = write_at(block, 52);
  if (breakpoints != 0 && enable.address != 0) parsed.after.push_back(enable);
  return parsed;
}

// The blocks of 16 bytes start with an address and a value.
SramWrite setting_of(Bytes block) {
  demand(block.size() == 16, "a block's length is wrong");
  return write_at(block, 8);
}

PhyBits parse_phy_bits(Bytes block) {
  const SramWrite setting = setting_of(block);
  const std::uint32_t bits = setting.value, operation = load_le16(block, 12);
  demand(setting.address == PATCH_REQUEST.address && bits == 0x0080 && operation < 4,
         "its addresses are not this PHY's");
  // And, or, clear, exclusive or.
  return std::to_array<PhyBits>({{bits, 0}, {~bits, bits}, {~bits, 0}, {~0U, bits}})[operation];
}

PatchBlock parse_block(std::uint32_t type, Bytes block, const Revision& chip, SramWrite& key) {
  switch (type) {
    case PLA_CODE:
      return parse_code(block, Space::pla, chip.pla_patch);
    case USB_CODE:
      return parse_code(block, Space::usb, chip.usb_patch);
    case PHY_START:
      key = setting_of(block);
      return PhyStart{key};
    case PHY_STOP:
      return PhyStop{key.address};
    case PHY_CODE:
      return parse_phy_code_8153(block);
    case PHY_BITS:
      return parse_phy_bits(block);
    case PHY_VERSION:
      demand(setting_of(block).address == PHY_PATCH_VERSION, "its addresses are not this PHY's");
      return PhyVersion{setting_of(block).value};
    case PHY_SCRIPT: {
      const Bytes code = code_of(block, 16, 4);
      demand(load_le16(block, 12) == SCRIPT_BUFFER, "its addresses are not this PHY's");
      return PhyScript{load_le16(block, 10), code};
    }
    default:
      return parse_phy_code_8156(block);
  }
}

bool is_phy_stopped(unsigned seen) {
  return (seen & block_types(PHY_START, PHY_STOP)) == 1U << PHY_START;
}

// `seen` has a bit for each type before this one.
bool is_in_order(std::uint32_t type, unsigned seen) {
  if (type == PHY_BITS || type == PHY_DATA) return true;
  if ((seen >> type & 1) != 0) return false;
  if (type >= PHY_FIRST_CODE && type <= PHY_LAST_CODE)
    return is_phy_stopped(seen) && (seen & block_types(type, PHY_LAST_CODE)) == 0;
  if (type == PHY_VERSION) return (seen >> PHY_START & 1) == 0;
  return is_phy_stopped(seen) == (type == PHY_CODE || type == PHY_STOP);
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
  demand(chip.supported(), "usbeth does not drive this chip");
  Patch patch{checked_version(file, chip)};
  SramWrite key;
  unsigned seen = 0;
  for (std::size_t at = first_block; at < file.size();) {
    demand(file.size() - at >= block_header, "its last block is cut short");
    const std::uint32_t type = load_le32(file, at);
    const std::size_t length = load_le32(file, at + 4);
    demand(length >= block_header && length <= file.size() - at, "a block's length is wrong");
    const Bytes block = file.subspan(at, length);
    at += round_up(length, 8);
    if (type == END) break;
    demand(type <= PHY_VERSION && (chip.revision->patch_blocks >> type & 1) != 0,
           "it has a block for another chip");
    demand(is_in_order(type, seen), "its blocks are repeated or out of order");
    seen |= 1U << type;
    patch.blocks.push_back(parse_block(type, block, *chip.revision, key));
  }
  demand(!is_phy_stopped(seen), "its PHY patch has no end");
  demand((seen & ~(block_types(PHY_START, PHY_STOP) | 1U << PHY_VERSION)) != 0, "it holds no code");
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
