// Views of bytes, and integers of a stated byte order within them. Callers check lengths first;
// sanitizer builds check every index again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace usbeth {

using Bytes = std::span<const std::uint8_t>;
using MutableBytes = std::span<std::uint8_t>;

constexpr std::uint16_t load_le16(Bytes from, std::size_t at) {
  const auto b = from.subspan(at, 2);
  return static_cast<std::uint16_t>(b[0] | b[1] << 8);
}
constexpr std::uint16_t load_be16(Bytes from, std::size_t at) {
  const auto b = from.subspan(at, 2);
  return static_cast<std::uint16_t>(b[0] << 8 | b[1]);
}
// Each is written out, as GCC makes one instruction of four bytes but not of two halves.
constexpr std::uint32_t load_le32(Bytes from, std::size_t at) {
  const auto b = from.subspan(at, 4);
  return b[0] | std::uint32_t{b[1]} << 8 | std::uint32_t{b[2]} << 16 | std::uint32_t{b[3]} << 24;
}
constexpr std::uint32_t load_be32(Bytes from, std::size_t at) {
  const auto b = from.subspan(at, 4);
  return std::uint32_t{b[0]} << 24 | std::uint32_t{b[1]} << 16 | std::uint32_t{b[2]} << 8 | b[3];
}
constexpr std::uint64_t load_le64(Bytes from, std::size_t at) {
  return load_le32(from, at) | std::uint64_t{load_le32(from, at + 4)} << 32;
}

// The stores keep the low 16 or 32 bits of the value.
constexpr void store_le16(MutableBytes to, std::size_t at, std::uint64_t value) {
  const auto b = to.subspan(at, 2);
  b[0] = static_cast<std::uint8_t>(value);
  b[1] = static_cast<std::uint8_t>(value >> 8);
}
constexpr void store_be16(MutableBytes to, std::size_t at, std::uint64_t value) {
  const auto b = to.subspan(at, 2);
  b[0] = static_cast<std::uint8_t>(value >> 8);
  b[1] = static_cast<std::uint8_t>(value);
}
constexpr void store_le32(MutableBytes to, std::size_t at, std::uint64_t value) {
  store_le16(to, at, value);
  store_le16(to, at + 2, value >> 16);
}
constexpr void store_be32(MutableBytes to, std::size_t at, std::uint64_t value) {
  store_be16(to, at, value >> 16);
  store_be16(to, at + 2, value);
}

constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace usbeth
