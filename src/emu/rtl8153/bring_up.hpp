// The steps that every shipping driver takes before frames pass, and which of them are done.
#pragma once

#include <string_view>
#include <vector>

#include "emu/rtl8153/registers.hpp"
#include "emu/rtl8153/revisions.hpp"

namespace usbeth::emu::rtl8153 {

class BringUp {
 public:
  // Gives the registers power-on values that leave every step to be done. The real ones are
  // not known.
  BringUp(Registers& registers, const Revision& revision);

  void registers_written();
  void autoload_was_seen() { autoload_seen_ = true; }
  void flash_was_seen() { flash_seen_ = true; }
  void phy_state_was_seen(bool is_on) {
    phy_state_seen_ = true;
    phy_seen_on_ = phy_seen_on_ || is_on;
  }
  void list_rebuild_began();
  // It spoils a list that is still being rebuilt.
  void mac_was_reset(bool list_is_ready);
  void adc_was_set() { adc_set_ = true; }
  void negotiation_started() { negotiation_started_ = true; }

  // The first step that is not done, or nothing.
  std::string_view missing_for_tx() const;
  std::string_view missing_for_rx() const;

 private:
  std::string_view missing_for_both() const;
  std::string_view missing_reset() const;

  const Registers& registers_;
  const Revision& revision_;
  std::vector<bool> ever_done_;  // for each step in the table
  bool autoload_seen_ = false;
  bool flash_seen_ = false;
  bool phy_state_seen_ = false;
  bool phy_seen_on_ = false;
  bool mac_reset_ = false;
  bool reset_since_rebuild_ = false;
  bool adc_set_ = false;
  bool list_rebuilt_ = false;
  bool negotiation_started_ = false;
  bool filter_stopped_ = false;  // since the last MAC reset
};

}  // namespace usbeth::emu::rtl8153
