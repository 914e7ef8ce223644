// The one copy of a frame's bytes, into or out of a URB.
#pragma once

#include <cstring>

#include "usbeth/bytes.hpp"

namespace usbeth::net {

// On arm64, Debian 12's glibc copies through 8-byte registers. For a fixed size the compiler uses
// 16-byte ones, which halves the instructions, and the accesses to uncached memory.
inline void copy_wide(std::uint8_t* to, Bytes from) {
#ifdef __aarch64__
  constexpr std::size_t block = 256;
  for (; from.size() >= block; from = from.subspan(block), to += block) {
    std::memcpy(to, from.data(), block);
  }
#endif
  std::memcpy(to, from.data(), from.size());
}

}  // namespace usbeth::net
