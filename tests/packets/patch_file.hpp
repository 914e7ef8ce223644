// Made-up firmware in Realtek's container. Whoever includes this links libcrypto.
#pragma once

#include <openssl/sha.h>

#include <algorithm>
#include <string_view>

#include "packets/packets.hpp"

namespace usbeth::packets {

// Puts the hash right.
inline Frame sealed(Frame file) {
  if (file.size() > 32) SHA256(&file[32], file.size() - 32, file.data());
  return file;
}

inline Frame patch_code() {
  Frame code(600);
  for (std::size_t i = 0; i < code.size(); ++i) code[i] = static_cast<std::uint8_t>(i % 251);
  return code;
}

// For a name such as "rtl8153b-2": USB code at 64, PLA code at 728, and on the A the PHY's start
// at 1392, its code at 1408 and its stop at 1456. At 1392 the RTL8156 has its PHY's version, start,
// bits (1424), two kinds of code (1440, 1504), stop and data; the RTL8156B has a script.
inline Frame patch_file(std::string_view name, std::uint8_t version = 3) {
  Frame file(64);
  std::ranges::copy(name, &file[32]);
  const auto add = [&](unsigned type, const std::vector<unsigned>& words, const Frame& code = {}) {
    Frame block(8 + 2 * words.size());
    for (std::size_t i = 0; i < words.size(); ++i) store_le16(block, 8 + 2 * i, words[i]);
    block.insert(block.end(), code.begin(), code.end());
    store_le32(block, 0, type);
    store_le32(block, 4, block.size());
    block.resize(round_up(block.size(), 8));
    file.insert(file.end(), block.begin(), block.end());
  };
  const char revision = name.starts_with("rtl8153") ? name[7] : 'b';
  for (const bool usb : {true, false}) {
    const bool later_usb = usb && revision != 'a';
    std::vector<unsigned> words{64,
                                later_usb ? 0xe600U : 0xf800U,
                                0xfc26,
                                0xa000,
                                later_usb || revision == 'c' ? 0xfc48U : 0xfc38U,
                                6,
                                0xfc28,
                                2,
                                0x1111,
                                0x2222};
    words.resize(26);
    words.insert(words.end(), {usb ? 0xcfd7U : 0xcfd6U, version});
    add(usb ? 2 : 1, words, patch_code());
  }
  if (revision == 'a') {
    add(3, {0x8146, 0x7001, 0, 0});
    add(5, {40, 0xa014, 0xa012, 0x290, 0xa01a, 1, 0xb820, 0x90, 0x10, 0, 0xa000, 1, 0x333, 0, 0, 0,
            0x1234, 0x5678});
    add(4, {});
  }
  if (name.starts_with("rtl8156a")) {
    const auto add_code = [&](unsigned type, unsigned breakpoints) {
      std::vector<unsigned> words{58,   type == 12 ? 0x8100U : 0xa014U, 0xa016, type, 0, 0, 0xa000,
                                  0x333};
      words.resize(22);
      words.insert(words.end(), {0xa01a, 1, breakpoints << 8 | 1, 0x1234});
      add(type, words);
    };
    add(14, {0x801e, version, 0, 0});
    add(3, {0x8024, 0x8601, 0, 0});
    add(6, {0xb820, 0x80, 1, 0});
    add_code(7, 1);
    add_code(9, 0);
    add(4, {});
    add_code(12, 0);
  } else if (name.starts_with("rtl8156b")) {
    add(13,
        {16, version, 0x9a00, 0, 0xe86c, 0xa000, 0xb436, 0x801e, 0xb438, version, 0xffff, 0xffff});
  }
  add(0, {});
  return sealed(file);
}

}  // namespace usbeth::packets
