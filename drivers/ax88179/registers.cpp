#include "ax88179/registers.hpp"

#include <array>

#include "common/mii.hpp"

namespace usbeth::drivers::ax88179 {
namespace {

constexpr std::uint8_t ACCESS_MAC = 0x01, ACCESS_PHY = 0x02, RELOAD = 0x06, FIRMWARE_MODE = 0x08,
                       PHY_CONTROL = 0x0f, PHY_POWER = 0x31, PHY_POWERED = 0x32, ACCESS_CORE = 0x81,
                       STOP_WATCHDOG = 0x91, AUTO_DETACH = 0xc0;
constexpr std::uint16_t PHY_ADDRESS = 3;

std::array<std::uint8_t, 2> le16(unsigned value) {
  std::array<std::uint8_t, 2> data{};
  store_le16(data, 0, value);
  return data;
}

}  // namespace

void Registers::read(std::uint16_t address, MutableBytes data) {
  pipe_.read({ACCESS_MAC, address, static_cast<std::uint16_t>(data.size())}, data);
}

std::uint8_t Registers::read8(std::uint16_t address) {
  std::uint8_t value = 0;
  read(address, {&value, 1});
  return value;
}

std::uint16_t Registers::read16(std::uint16_t address) {
  std::array<std::uint8_t, 2> bytes{};
  read(address, bytes);
  return load_le16(bytes, 0);
}

void Registers::write(std::uint16_t address, Bytes data) {
  pipe_.write({ACCESS_MAC, address, static_cast<std::uint16_t>(data.size())}, data);
}

void Registers::write8(std::uint16_t address, std::uint8_t value) { write(address, {&value, 1}); }

void Registers::write16(std::uint16_t address, unsigned value) { write(address, le16(value)); }

std::uint32_t Registers::read_core(std::uint16_t address) {
  std::array<std::uint8_t, 4> data{};
  pipe_.read({ACCESS_CORE, address, 0}, data);
  return load_le32(data, 0);
}

void Registers::write_core(std::uint16_t address, std::uint32_t value) {
  std::array<std::uint8_t, 4> data{};
  store_le32(data, 0, value);
  pipe_.write({ACCESS_CORE, address, 0}, data);
}

std::uint16_t Registers::read_phy(std::uint16_t number) {
  std::array<std::uint8_t, 2> data{};
  pipe_.read({ACCESS_PHY, PHY_ADDRESS, number}, data);
  return load_le16(data, 0);
}

void Registers::write_phy(std::uint16_t number, unsigned value) {
  pipe_.write({ACCESS_PHY, PHY_ADDRESS, number}, le16(value));
}

void Registers::write_mmd(std::uint16_t device, std::uint16_t number, std::uint16_t value) {
  write_phy(mii::MMD_CONTROL, device);
  write_phy(mii::MMD_DATA, number);
  write_phy(mii::MMD_CONTROL, mii::MMD_CONTROL_DATA | device);
  write_phy(mii::MMD_DATA, value);
}

void Registers::stop_phy_watchdog() { pipe_.write({STOP_WATCHDOG, 0, 0}, {}); }

// Each in the form that a shipping driver sends: ASIX's, and FreeBSD's.
void Registers::select_native_mode() { pipe_.write({FIRMWARE_MODE, 1, 0}, {}); }

void Registers::select_legacy_mode() {
  pipe_.write({FIRMWARE_MODE, 0, 1}, std::array<std::uint8_t, 1>{});
}

void Registers::reload_stored_settings() { pipe_.write({RELOAD, 0, 0}, {}); }

void Registers::power_native_phy(bool on) {
  const std::uint8_t data = on ? 0x02 : 0;
  pipe_.write({PHY_POWER, 0, 0}, {&data, 1});
}

void Registers::finish_powering_phy() { pipe_.write({PHY_POWERED, 3, 0}, {}); }

void Registers::switch_native_eee(bool on) { pipe_.write({PHY_CONTROL, 1, on}, {}); }

void Registers::stay_on_the_bus() { pipe_.write({AUTO_DETACH, 0x0500, 0}, {}); }

}  // namespace usbeth::drivers::ax88179
