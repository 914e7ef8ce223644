#include "r8152/version.hpp"

#include <algorithm>
#include <array>

#include "r8152/bring_up.hpp"
#include "r8152/patch_file.hpp"
#include "r8152/steps.hpp"
#include "usbeth/log.hpp"

namespace usbeth::drivers::r8152 {
namespace {

using namespace std::chrono_literals;

constexpr Gathering gathering_8153a{RX_EARLY_TIMER, 85us, 4, 32768};
// The shortest timer that fills the wire both ways on the board. The other drivers use 15 us.
constexpr Gathering gathering_8153b{RX_TIMER_B, 125us, 8, 32768, 158, true};
constexpr Gathering gathering_8156{RX_TIMER_B, 125us, 8, 49152, 80, true};
constexpr PatchArea small_area{0xf800, 8}, large_area{0xf800, 16}, later_usb_area{0xe600, 16};
// Linux allows more, but like every driver it lets the chip send no more than 12,288 bytes.
constexpr unsigned mtu_8156 = 12266;
constexpr std::array class_mode_8156{PAUSE_LEVEL, RESUME_LEVEL, CLASS_MODE_OPTIONS, SPEED_OPTIONS,
                                     CLASS_MODE};

constexpr Revision revision_8153a{.start_chip = rtl8153a::start_chip,
                                  .tune_phy = rtl8153a::tune_phy,
                                  .reset_mac = reset_mac,
                                  .start_mac = rtl8153a::start_mac,
                                  .gathering = gathering_8153a,
                                  .max_mtu = 9194,
                                  .pla_patch = small_area,
                                  .usb_patch = small_area,
                                  .patch_blocks = mac_blocks | phy_blocks_8153,
                                  .before_patch = rtl8153a::before_patch,
                                  .after_patch = rtl8153a::after_patch};

constexpr Revision revision_8153b{.start_chip = rtl8153b::start_chip,
                                  .tune_phy = rtl8153b::tune_phy,
                                  .reset_mac = reset_mac,
                                  .start_mac = rtl8153b::start_mac,
                                  .gathering = gathering_8153b,
                                  .max_mtu = 9194,
                                  .flow_control_task = FlowControlTask::with_a_patch,
                                  .teredo_clears_by_ones = true,
                                  .pla_patch = small_area,
                                  .usb_patch = later_usb_area,
                                  .patch_blocks = mac_blocks,
                                  .before_patch = rtl8153b::before_patch,
                                  .after_patch = rtl8153b::after_patch};

constexpr Revision revision_8153c{.start_chip = rtl8153c::start_chip,
                                  .tune_phy = rtl8153b::tune_phy,
                                  .reset_mac = reset_mac,
                                  .start_mac = rtl8153c::start_mac,
                                  .set_mtu = rtl8153c::set_mtu,
                                  .gathering = gathering_8153b,
                                  .max_mtu = 9194,
                                  .flow_control_task = FlowControlTask::always,
                                  .teredo_clears_by_ones = true,
                                  .pla_patch = large_area,
                                  .usb_patch = later_usb_area,
                                  .patch_blocks = mac_blocks,
                                  .before_patch = rtl8153b::before_patch,
                                  .after_patch = rtl8153c::after_patch};

constexpr Revision revision_8156a{.start_chip = rtl8156a::start_chip,
                                  .tune_phy = rtl8156a::tune_phy,
                                  .reset_mac = rtl8156a::reset_mac,
                                  .start_mac = rtl8156a::start_mac,
                                  .set_mtu = rtl8156b::set_mtu,
                                  .before_link_up = rtl8156a::before_link_up,
                                  .before_link_down = rtl8156a::before_link_down,
                                  .borrowed = class_mode_8156,
                                  .gathering = gathering_8156,
                                  .max_mtu = mtu_8156,
                                  .flow_control_task = FlowControlTask::always,
                                  .teredo_clears_by_ones = true,
                                  .pla_patch = small_area,
                                  .usb_patch = later_usb_area,
                                  .patch_blocks = mac_blocks | phy_blocks_8156,
                                  .patch_before_phy_wakes = true,
                                  .after_patch = rtl8156a::after_patch};

constexpr Revision revision_8156b{.start_chip = rtl8156b::start_chip,
                                  .tune_phy = rtl8156b::tune_phy,
                                  .reset_mac = reset_mac,
                                  .start_mac = rtl8156b::start_mac,
                                  .set_mtu = rtl8156b::set_mtu,
                                  .before_link_up = rtl8156b::before_link_up,
                                  .borrowed = class_mode_8156,
                                  .gathering = gathering_8156,
                                  .max_mtu = mtu_8156,
                                  .flow_control_task = FlowControlTask::always,
                                  .teredo_clears_by_ones = true,
                                  .pla_patch = small_area,
                                  .usb_patch = later_usb_area,
                                  .patch_blocks = mac_blocks | phy_blocks_8156 | phy_script_block,
                                  .patch_before_phy_wakes = true};

constexpr auto versions = std::to_array<Version>({
    {0x4800, "RTL8152"},
    {0x4c00, "RTL8152B"},
    {0x4c10, "RTL8152B"},
    {A1, "RTL8153A", "", &revision_8153a},
    {A2, "RTL8153A", "rtl8153a-2", &revision_8153a},
    {A3, "RTL8153A", "rtl8153a-3", &revision_8153a},
    {A4, "RTL8153A", "rtl8153a-4", &revision_8153a},
    {B1, "RTL8153B", "", &revision_8153b},
    {B2, "RTL8153B", "rtl8153b-2", &revision_8153b},
    {C1, "RTL8153C", "rtl8153c-1", &revision_8153c},
    {.code = 0x7020,
     .name = "RTL8156",
     .revision = &revision_8156a,
     .top_mbit = 2500,
     .tuned = false},
    {0x7030, "RTL8156", "rtl8156a-2", &revision_8156a, 2500},
    {.code = 0x7400,
     .name = "RTL8156B",
     .revision = &revision_8156b,
     .top_mbit = 2500,
     .tuned = false},
    {0x7410, "RTL8156B", "rtl8156b-2", &revision_8156b, 2500},
    {0x7420, "RTL8156B (gigabit)", "rtl8156b-2", &revision_8156b},
    // It has other descriptors, and another way to its PHY.
    {.code = 0x1030, .name = "RTL8157", .top_mbit = 5000},
});

}  // namespace

Version version_of(std::uint32_t code) {
  const auto* known = std::ranges::find(versions, code, &Version::code);
  return known != versions.end() ? *known : Version{code, "unknown Realtek chip"};
}

Version read_version(Registers& registers) {
  for (int tries_left = 2;; --tries_left) {
    try {
      // The whole dword, which is how the chip is known to answer before it is configured.
      return version_of(registers.read({Space::pla, TX_CONTROL.address, 4}) >> 16 & VERSION_BITS);
    } catch (const UsbError& error) {
      if (tries_left == 0 || !is_worth_retrying(error)) throw;
      log::debug(error.what());
    }
  }
}

bool is_dell_tb16(const UsbDeviceInfo& device) {
  return device.release == 0x3011 &&
         (device.serial == "000001000000" || device.serial == "000002000000");
}

}  // namespace usbeth::drivers::r8152
