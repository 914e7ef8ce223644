#include "emu/rtl8153/revisions.hpp"

#include <algorithm>
#include <array>

namespace usbeth::emu::rtl8153 {
namespace {

constexpr PatchLayout patches_a{8, 0xf800, 8};
constexpr PatchLayout patches_b{8, 0xe600, 16};
constexpr PatchLayout patches_c{16, 0xe600, 16};
constexpr unsigned early_8153a = feature::buffer_list | feature::adc_setup;
constexpr unsigned early_8156b = feature::ncm | feature::pause_levels;
constexpr unsigned like_8156a =
    feature::ncm | feature::pause_levels | feature::sticky_pause | feature::reset_by_buffer;
constexpr unsigned like_8156b =
    feature::ncm | feature::pause_levels | feature::flash | feature::script;
constexpr unsigned like_8153d = like_8156b | feature::no_multigig;
constexpr std::uint32_t phy_8156 = 0x001cc840;

// The last stands for every other version.
// clang-format off
constexpr auto revisions = std::to_array<Revision>({
    {0x4c10, 0,            Apply::never,      pla::strip_tag,  patches_c},
    {0x5c00, chip::a1,     Apply::at_once,    pla::strip_tag,  patches_a, early_8153a},
    {0x5c10, chip::a2,     Apply::at_once,    pla::strip_tag,  patches_a, early_8153a},
    {0x5c20, chip::a3,     Apply::at_once,    pla::strip_tag,  patches_a, early_8153a},
    {0x5c30, chip::a4,     Apply::at_once,    pla::strip_tag,  patches_a, feature::buffer_list},
    {0x6000, chip::b,      Apply::gate_shut,  pla::strip_tag,  patches_b, feature::buffer_list},
    {0x6010, chip::b,      Apply::gate_shut,  pla::strip_tag,  patches_b, feature::buffer_list},
    {0x6400, chip::c,      Apply::gate_shut,  pla::strip_tag,  patches_c, feature::buffer_list},
    {0x7020, chip::r8156a, Apply::rx_enabled, pla::strip_tags, patches_b, like_8156a,  phy_8156, {0, 0xa}, 15360},
    {0x7030, chip::r8156a, Apply::rx_enabled, pla::strip_tags, patches_b, like_8156a,  phy_8156, {0, 0xa}, 15360},
    {0x7400, chip::r8156b, Apply::rx_enabled, pla::strip_tags, patches_b, early_8156b, phy_8156, {1, 0xa}, 16384},
    {0x7410, chip::r8156b, Apply::rx_enabled, pla::strip_tags, patches_b, like_8156b,  phy_8156, {1, 0xa}, 16384},
    {0x7420, chip::r8156b, Apply::rx_enabled, pla::strip_tags, patches_b, like_8153d,  phy_8156, {1, 0xa}, 16384},
    {0x1030, 0,            Apply::rx_enabled, pla::strip_tags, patches_c, feature::ncm},
    {0,      0,            Apply::gate_shut,  pla::strip_tag,  patches_c},
});
// clang-format on

}  // namespace

const Revision& revision_of(std::uint16_t version) {
  return *std::ranges::find(revisions.begin(), revisions.end() - 1, version, &Revision::version);
}

}  // namespace usbeth::emu::rtl8153
