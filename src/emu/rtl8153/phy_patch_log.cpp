#include "emu/rtl8153/phy_patch_log.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace usbeth::emu::rtl8153 {
namespace {

constexpr std::size_t longest_phy_patch = 65536;
constexpr PhyPatch::value_type sram_unlock{0xb82e, 1};

}  // namespace

void PhyPatchLog::add_in_handshake(std::uint16_t address, std::uint16_t value) {
  if (pending_.size() < longest_phy_patch) pending_.emplace_back(address, value);
}

void PhyPatchLog::end_handshake() {
  if (std::ranges::count(pending_, code_port, &PhyPatch::value_type::first) != 0) patch_ = pending_;
  pending_.clear();
}

bool PhyPatchLog::is_unlocked() const {
  return std::ranges::find(pending_, sram_unlock) != pending_.end();
}

void PhyPatchLog::add_outside(std::uint16_t address, std::uint16_t value) {
  if (!first_word_) {
    first_word_.emplace(address, value);
  } else if (data_.size() < longest_phy_patch) {
    if (!std::exchange(in_run_, true)) data_.push_back(*first_word_);
    data_.emplace_back(address, value);
  }
}

void PhyPatchLog::address_was_set() {
  first_word_.reset();
  in_run_ = false;
}

void PhyPatchLog::describe(ChipState& chip) const {
  chip.phy_patch = patch_;
  chip.phy_data = data_;
}

}  // namespace usbeth::emu::rtl8153
