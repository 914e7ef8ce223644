// The RTL8156B's quick way to patch its PHY. The host fills a buffer with writes to the PHY
// window, as pairs of address and value, and the chip replays them.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "emu/core.hpp"
#include "emu/rtl8153/phy_space.hpp"
#include "emu/rtl8153/registers.hpp"
#include "emu/rtl8153/wait.hpp"

namespace usbeth::emu::rtl8153 {

class PatchScript {
 public:
  PatchScript(Registers& registers, PhySpace& phy, Core& core)
      : registers_(registers), phy_(phy), core_(core) {}

  // After every write to a register, and before every read.
  void note_write(Address address, std::size_t size);
  void note_read(Address address, std::size_t size);
  void note_phy_access();
  // Every piece so far, each with its end marker.
  const std::vector<std::uint8_t>& replayed() const { return replayed_; }

 private:
  void replay();
  void complain(const char* message);

  Registers& registers_;
  PhySpace& phy_;
  Core& core_;
  Wait piece_{std::chrono::milliseconds(100)};
  bool window_moved_ = false;  // since the host last placed it
  std::vector<std::uint8_t> replayed_;
};

}  // namespace usbeth::emu::rtl8153
