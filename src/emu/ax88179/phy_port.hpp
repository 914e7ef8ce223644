// The AX88179's PHY as request 0x02 sees it: the standard registers, pages of the maker's own,
// and the MMD window.
#pragma once

#include <cstdint>
#include <map>

#include "emu/core.hpp"

namespace usbeth::emu::ax88179 {

class PhyPort {
 public:
  static constexpr std::uint16_t address = 3;
  static constexpr std::uint16_t register_count = 32;

  explicit PhyPort(Core& core) : core_(core) {}

  // While it is off it reads 0 and ignores writes, and it forgets everything.
  void set_power(bool on);
  std::uint16_t read(std::uint16_t number);
  void write(std::uint16_t number, std::uint16_t value);
  // An MMD register, without the window.
  std::uint16_t read_mmd(std::uint16_t device, std::uint16_t number);
  void write_mmd(std::uint16_t device, std::uint16_t number, std::uint16_t value);
  std::uint16_t eee_advertisement() const;
  void offer_eee(bool on);
  // Register 0x11 shows no link before this time.
  void hide_link_until(TimePoint time) { hidden_until_ = time; }

 private:
  bool is_standard(std::uint16_t number) const;
  std::uint16_t& storage(std::uint16_t number);

  Core& core_;
  TimePoint hidden_until_;
  std::uint16_t page_ = 0;
  std::map<std::uint64_t, std::uint16_t> paged_;
  std::map<std::uint32_t, std::uint16_t> mmd_;  // by device and register
  std::uint16_t mmd_control_ = 0;
  std::uint16_t mmd_register_ = 0;
};

}  // namespace usbeth::emu::ax88179
