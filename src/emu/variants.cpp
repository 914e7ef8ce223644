#include "emu/variants.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/strings.hpp"
#include "emu/rtl8153/revisions.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::emu {
namespace {

constexpr Family realtek = Family::r8153;
constexpr Family asix = Family::ax88179;
constexpr UsbId rtl8153_id{0x0bda, 0x8153};
constexpr UsbId rtl8156_id{0x0bda, 0x8156};
constexpr UsbId ax88179_id{0x0b95, 0x1790};
constexpr std::string_view gigabit_lan = "USB 10/100/1000 LAN";
constexpr std::string_view multigig_lan = "USB 10/100/1G/2.5G LAN";

// The first of each family is its default.
constexpr auto all_silicon = std::to_array<Silicon>({
    {"rtl8153a", realtek, rtl8153_id, 0x3000, 0x5c30, gigabit_lan},
    {"rtl8153a-1", realtek, rtl8153_id, 0x3000, 0x5c00, gigabit_lan},
    {"rtl8153a-2", realtek, rtl8153_id, 0x3000, 0x5c10, gigabit_lan},
    {"rtl8153a-3", realtek, rtl8153_id, 0x3000, 0x5c20, gigabit_lan},
    {"rtl8153b", realtek, rtl8153_id, 0x3100, 0x6010, gigabit_lan},
    {"rtl8153b-1", realtek, rtl8153_id, 0x3100, 0x6000, gigabit_lan},
    {"rtl8153c", realtek, rtl8153_id, 0x3200, 0x6400, gigabit_lan},
    {"rtl8152", realtek, {0x0bda, 0x8152}, 0x2000, 0x4c10, "USB 10/100 LAN", UsbSpeed::high, 100},
    {"rtl8156", realtek, rtl8156_id, 0x3104, 0x7410, multigig_lan, UsbSpeed::super, 2500},
    {"rtl8156b-1", realtek, rtl8156_id, 0x3100, 0x7400, multigig_lan, UsbSpeed::super, 2500},
    {"rtl8156a", realtek, rtl8156_id, 0x3004, 0x7030, multigig_lan, UsbSpeed::super, 2500},
    {"rtl8156a-1", realtek, rtl8156_id, 0x3000, 0x7020, multigig_lan, UsbSpeed::super, 2500},
    {"rtl8153d", realtek, rtl8153_id, 0x3300, 0x7420, gigabit_lan},
    {"rtl8157",
     realtek,
     {0x0bda, 0x8157},
     0x3000,
     0x1030,
     "USB 10/100/1G/2.5G/5G LAN",
     UsbSpeed::super,
     2500},
    {"rtl8153-unknown", realtek, rtl8153_id, 0x3f00, 0x7cf0, gigabit_lan},
    {"ax88179", asix, ax88179_id, 0x0100, 4, "AX88179"},
    {"ax88178a", asix, {0x0b95, 0x178a}, 0x0100, 4, "AX88178A", UsbSpeed::high},
    {"ax88179a", asix, ax88179_id, 0x0200, 6, "AX88179A"},
    {"ax88179b", asix, ax88179_id, 0x0200, 6, "AX88179B"},
    {"ax88772d", asix, ax88179_id, 0x0300, 6, "AX88772D", UsbSpeed::high, 100},
    {"ax88279", asix, ax88179_id, 0x0400, 7, "AX88279"},
});

// It applies to any silicon of its family, or of both families if it names none.
struct Behaviour {
  std::string_view name;
  std::optional<Family> family;
  bool Traits::* flag;
};

constexpr auto all_behaviours = std::to_array<Behaviour>({
    {"rtl8153-rebadged", realtek, &Traits::rebadged},
    {"rtl8153-tb16", realtek, &Traits::dell_dock},
    {"rtl8156-flash", realtek, &Traits::loads_flash},
    {"rtl8156-phy-held", realtek, &Traits::phy_held},
    {"ax88179-rebadged", asix, &Traits::rebadged},
    {"ax88179-fcs", asix, &Traits::always_has_fcs},
    {"ax88179-fcs-at-first", asix, &Traits::fcs_at_first},
    {"ax88179-dummies", asix, &Traits::sends_dummies},
    {"ax88179-stuck-link", asix, &Traits::stuck_link_bit},
    {"ax88179-lagging-link", asix, &Traits::lagging_link_bit},
    {"ax88179-drops-rx-enable", asix, &Traits::drops_receive_bit},
    {"ax88179-tx-stall", asix, &Traits::stalls_unchecked},
    {"ax88179-default-mac", asix, &Traits::default_mac},
    {"ax88179-odd-free-count", asix, &Traits::odd_free_count},
    {"ax88179-2k-queue", asix, &Traits::large_queue_unit},
    {"deaf-at-first", {}, &Traits::deaf_at_first},
    {"blank-mac", {}, &Traits::blank_mac},
    {"slow-link", {}, &Traits::slow_link},
    {"broken-tx-checksum", {}, &Traits::broken_tx_checksum},
    {"broken-tso", {}, &Traits::broken_tso},
    {"broken-aggregation", {}, &Traits::broken_aggregation},
    {"broken-rx-checksum", {}, &Traits::broken_rx_checksum},
});

bool fits(std::optional<Family> one, std::optional<Family> other) {
  return !one || !other || one == other;
}

std::string names_in(std::optional<Family> family) {
  std::vector<std::string_view> names;
  const auto add = [&](const auto& variant) {
    if (fits(variant.family, family)) names.push_back(variant.name);
  };
  std::ranges::for_each(all_silicon, add);
  std::ranges::for_each(all_behaviours, add);
  return fmt::to_string(fmt::join(names, ", "));
}

template <typename Variant, std::size_t Count>
const Variant* find_in(const std::array<Variant, Count>& table, const std::string& name,
                       std::optional<Family> family = {}) {
  const auto* found = std::ranges::find(table, lower_case(name), &Variant::name);
  return found != table.end() && fits(found->family, family) ? found : nullptr;
}

[[noreturn]] void refuse_variant(const std::string& name, std::optional<Family> family) {
  throw UsageError(fmt::format("there is no variant '{}'{}; choose from {}", printable(name),
                               family ? " of this chip" : "", names_in(family)));
}

bool asks_for_rtl8156(const Options& options) {
  const std::string chip = lower_case(options.chip);
  return chip == "r8156" || chip == "rtl8156";
}

Family family_of(const Options& options) {
  if (asks_for_rtl8156(options)) return Family::r8153;
  const std::string chip = lower_case(options.chip);
  if (chip == "r8153" || chip == "rtl8153" || chip == "r8152") return Family::r8153;
  if (chip == "ax88179") return Family::ax88179;
  if (!chip.empty()) {
    throw UsageError(fmt::format("there is no emulator of '{}'; choose r8156, r8153 or ax88179",
                                 printable(options.chip)));
  }
  for (const std::string& name : options.variants) {
    if (const Silicon* silicon = find_in(all_silicon, name)) return silicon->family;
    const Behaviour* behaviour = find_in(all_behaviours, name);
    if (behaviour == nullptr) refuse_variant(name, std::nullopt);
    if (behaviour->family) return *behaviour->family;
  }
  throw UsageError("say which chip to emulate, with --chip r8156, --chip r8153 or --chip ax88179");
}

const Silicon& default_silicon(const Options& options, Family family, const Traits& behaviours) {
  const bool implied = options.chip.empty() && (behaviours.loads_flash || behaviours.phy_held);
  if (implied || asks_for_rtl8156(options)) return *find_in(all_silicon, "rtl8156");
  return *std::ranges::find(all_silicon, family, &Silicon::family);
}

void check_realtek(const Options& options, const Traits& traits) {
  const rtl8153::Revision& revision = rtl8153::revision_of(traits.version);
  const auto need = [&](bool asked, bool has_it, std::string_view what) {
    if (asked && !has_it) {
      throw UsageError(
          fmt::format("{} does not fit the {}; choose the variant rtl8156", what, traits.name));
    }
  };
  need(asks_for_rtl8156(options), revision.has(rtl8153::feature::ncm), "--chip r8156");
  need(traits.loads_flash, revision.has(rtl8153::feature::flash), "rtl8156-flash");
  need(traits.phy_held, revision.phy_hold.second != 0, "rtl8156-phy-held");
}

MacAddress address_of(const Traits& traits, unsigned index) {
  if (traits.blank_mac) return {};
  if (traits.default_mac) return {0x00, 0x0e, 0xc6, 0x81, 0x79, 0x01};
  // The makers' own prefixes, because Linux names an interface differently if its address is a
  // local one.
  const auto last = static_cast<std::uint8_t>(index + 1);
  if (traits.family == realtek) return {0x00, 0xe0, 0x4c, 0x81, 0x53, last};
  return {0x00, 0x0e, 0xc6, 0x88, 0x17, last};
}

}  // namespace

std::string variant_names() { return names_in(std::nullopt); }

Traits traits_of(const Options& options) {
  const Family family = family_of(options);
  Traits traits;
  const Silicon* chosen = nullptr;
  for (const std::string& name : options.variants) {
    if (const Behaviour* behaviour = find_in(all_behaviours, name, family)) {
      traits.*behaviour->flag = true;
      continue;
    }
    const Silicon* silicon = find_in(all_silicon, name, family);
    if (silicon == nullptr) refuse_variant(name, family);
    if (chosen != nullptr && chosen != silicon) {
      throw UsageError(fmt::format("the variants {} and {} are different chips; choose one",
                                   chosen->name, silicon->name));
    }
    chosen = silicon;
  }
  if (chosen == nullptr) chosen = &default_silicon(options, family, traits);
  static_cast<Silicon&>(traits) = *chosen;
  if (family == realtek) check_realtek(options, traits);

  constexpr UsbId tp_link_ue300{0x2357, 0x0601};
  constexpr UsbId d_link_dub1312{0x2001, 0x4a00};
  if (traits.rebadged) traits.id = family == realtek ? tp_link_ue300 : d_link_dub1312;
  if (traits.dell_dock) traits.release = 0x3011;
  traits.mac = address_of(traits, options.index);
  return traits;
}

}  // namespace usbeth::emu
