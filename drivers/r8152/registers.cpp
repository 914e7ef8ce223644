// The chip moves whole dwords. A narrower value travels in its own byte lanes, which the request
// names twice, for the first and the last dword.
#include "r8152/registers.hpp"

#include <algorithm>
#include <array>

namespace usbeth::drivers::r8152 {
namespace {

constexpr std::uint8_t ACCESS = 0x05;
constexpr std::uint16_t PHY_WINDOW = 0xb000;

ControlRequest request_for(Space space, std::size_t address, unsigned lanes) {
  return {ACCESS, static_cast<std::uint16_t>(address & ~3U),
          static_cast<std::uint16_t>((space == Space::pla ? 0x0100 : 0) | lanes << 4 | lanes)};
}

constexpr unsigned lanes_of(std::size_t address, std::size_t size) {
  return ((1U << size) - 1) << (address % 4);
}

}  // namespace

Register Registers::reach(Register reg) {
  if (reg.space == Space::sram) {
    write(SRAM_ADDRESS, reg.address);
    reg = SRAM_DATA;
  } else if (reg.space == Space::sram2) {
    write(SRAM2_ADDRESS, reg.address);
    reg = SRAM2_DATA;
  }
  if (reg.space != Space::phy) return reg;
  const auto base = static_cast<std::uint16_t>(reg.address & 0xf000);
  if (window_ != base) {
    forget_window();
    write(PHY_WINDOW_BASE, base);
    window_ = base;
  }
  return {Space::pla, static_cast<std::uint16_t>(PHY_WINDOW | (reg.address & 0x0fff))};
}

std::uint32_t Registers::read(Register reg) {
  reg = reach(reg);
  // Two PHY registers share a dword and some clear on reading, so a word names its lanes.
  const unsigned lanes = reg.size == 2 ? lanes_of(reg.address, 2) : 0;
  std::array<std::uint8_t, 4> dword{};
  pipe_.read(request_for(reg.space, reg.address, lanes), dword);
  return load_le32(dword, 0) >> (reg.address % 4 * 8) & 0xffffffffU >> (32 - reg.size * 8);
}

void Registers::write(Register reg, std::uint32_t value) {
  reg = reach(reg);
  std::array<std::uint8_t, 4> dword{};
  store_le32(dword, 0, value << (reg.address % 4 * 8));
  pipe_.write(request_for(reg.space, reg.address, lanes_of(reg.address, reg.size)), dword);
}

void Registers::read_bytes(Register start, MutableBytes data) {
  pipe_.read(request_for(start.space, start.address, 0), data);
}

void Registers::write_bytes(Register start, Bytes data) {
  const std::size_t whole = data.size() / 4 * 4;
  if (whole != 0) pipe_.write(request_for(start.space, start.address, 0xf), data.first(whole));
  if (whole == data.size()) return;
  std::array<std::uint8_t, 4> dword{};
  std::ranges::copy(data.subspan(whole), dword.begin());
  pipe_.write(request_for(start.space, start.address + whole, lanes_of(0, data.size() - whole)),
              dword);
}

}  // namespace usbeth::drivers::r8152
