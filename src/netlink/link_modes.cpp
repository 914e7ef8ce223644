// The old requests cannot carry 2.5 Gbit/s: setting anything with them would withdraw that offer.
#include "netlink/ethtool.hpp"

#include <linux/ethtool.h>

#include <algorithm>
#include <cstring>

#include "netlink/ethtool_call.hpp"

namespace usbeth::netlink {
namespace {

constexpr std::uint32_t speed_modes = ADVERTISED_10baseT_Half | ADVERTISED_10baseT_Full |
                                      ADVERTISED_100baseT_Half | ADVERTISED_100baseT_Full |
                                      ADVERTISED_1000baseT_Full;
constexpr std::uint32_t pause_modes = ADVERTISED_Pause | ADVERTISED_Asym_Pause;
// In the second word of a mask.
constexpr std::uint32_t bit_2500 = 1U << (ETHTOOL_LINK_MODE_2500baseT_Full_BIT - 32);

// A struct ethtool_link_settings, and the three masks that follow it.
class LinkSettingsRequest {
 public:
  LinkSettingsRequest() = default;
  explicit LinkSettingsRequest(EthtoolWords words)
      : words_(std::move(words)), mask_words_((words_.size() - head_words) / 3) {}

  std::error_code read(std::string_view interface, int socket = -1) {
    constexpr std::size_t longest_mask = 127;
    words_.assign(head_words + 3 * longest_mask, 0);
    words_[0] = ETHTOOL_GLINKSETTINGS;
    // The first answer gives only the length of a mask, as a negative number.
    if (const auto error = ethtool_call(interface, words_.data(), socket)) return error;
    mask_words_ = static_cast<std::size_t>(-head().link_mode_masks_nwords);
    change([this](ethtool_link_settings& link) {
      link = {.cmd = ETHTOOL_GLINKSETTINGS,
              .link_mode_masks_nwords = static_cast<std::int8_t>(mask_words_)};
    });
    words_.resize(head_words + 3 * mask_words_);
    return ethtool_call(interface, words_.data(), socket);
  }

  ethtool_link_settings head() const {
    ethtool_link_settings link{};
    std::memcpy(&link, words_.data(), sizeof link);
    return link;
  }

  template <typename Change>
  void change(Change change) {
    ethtool_link_settings link = head();
    change(link);
    std::memcpy(words_.data(), &link, sizeof link);
  }

  std::uint32_t* supported() { return &words_[head_words]; }
  std::uint32_t* advertised() { return supported() + mask_words_; }

  // Without what only tells the link's state.
  EthtoolWords as_setting() {
    change([](ethtool_link_settings& link) {
      link.cmd = ETHTOOL_SLINKSETTINGS;
      link.eth_tp_mdix = link.master_slave_cfg = link.master_slave_state = 0;
    });
    std::fill_n(advertised() + mask_words_, mask_words_, 0);
    return words_;
  }

 private:
  static constexpr std::size_t head_words = sizeof(ethtool_link_settings) / sizeof(std::uint32_t);

  EthtoolWords words_;
  std::size_t mask_words_ = 0;
};

}  // namespace

std::optional<LinkModes> link_modes(std::string_view interface, int socket) {
  LinkSettingsRequest request;
  if (request.read(interface, socket)) return std::nullopt;
  const ethtool_link_settings link = request.head();
  const bool unknown = link.speed == 0xffff || link.speed == static_cast<unsigned>(SPEED_UNKNOWN);
  return LinkModes{.supported = request.supported()[0],
                   .advertised = request.advertised()[0],
                   .negotiates = link.autoneg == AUTONEG_ENABLE,
                   .mbit = unknown ? 0 : link.speed,
                   .full_duplex = link.duplex == DUPLEX_FULL,
                   .supports_2500 = (request.supported()[1] & bit_2500) != 0,
                   .advertises_2500 = (request.advertised()[1] & bit_2500) != 0};
}

std::error_code set_link_modes(std::string_view interface, const LinkModes& modes, int socket) {
  LinkSettingsRequest request;
  if (const auto error = request.read(interface, socket)) return error;
  request.supported()[0] = modes.supported;
  request.supported()[1] = modes.supports_2500 ? bit_2500 : 0;
  request.advertised()[0] = modes.advertised;
  request.advertised()[1] = modes.advertises_2500 ? bit_2500 : 0;
  request.change([&](ethtool_link_settings& link) {
    link.autoneg = modes.negotiates ? AUTONEG_ENABLE : AUTONEG_DISABLE;
    link.duplex = modes.full_duplex ? DUPLEX_FULL : DUPLEX_HALF;
    if (modes.mbit == 0) link.duplex = DUPLEX_UNKNOWN;
    link.speed = modes.mbit != 0 ? modes.mbit : static_cast<std::uint32_t>(SPEED_UNKNOWN);
  });
  return ethtool_call(interface, request.as_setting().data(), socket);
}

bool is_restricted(const LinkModes& modes) {
  return (modes.supported & SUPPORTED_Autoneg) != 0 &&
         (!modes.negotiates || (modes.supported & ~modes.advertised & speed_modes) != 0 ||
          (modes.supports_2500 && !modes.advertises_2500));
}

EthtoolWords with_link_modes(EthtoolWords setting, const LinkModes& modes) {
  LinkSettingsRequest request(std::move(setting));
  request.change([&](ethtool_link_settings& link) {
    link.autoneg = modes.negotiates ? AUTONEG_ENABLE : AUTONEG_DISABLE;
    link.speed = modes.negotiates ? SPEED_1000 : modes.mbit;
    link.duplex = modes.negotiates || modes.full_duplex ? DUPLEX_FULL : DUPLEX_HALF;
  });
  if (!modes.negotiates) return request.as_setting();
  std::uint32_t* advertised = request.advertised();
  advertised[0] =
      (advertised[0] & ~speed_modes) | (modes.advertised & request.supported()[0] & speed_modes);
  advertised[1] =
      (advertised[1] & ~bit_2500) | (modes.advertises_2500 ? request.supported()[1] & bit_2500 : 0);
  return request.as_setting();
}

EthtoolWords read_link_setting(std::string_view interface) {
  LinkSettingsRequest request;
  if (request.read(interface) || (request.supported()[0] & SUPPORTED_Autoneg) == 0) return {};
  request.advertised()[0] &= ~pause_modes;
  request.change([](ethtool_link_settings& link) {
    if (link.autoneg != AUTONEG_ENABLE) return;
    link.speed = SPEED_1000;
    link.duplex = DUPLEX_FULL;
  });
  return request.as_setting();
}

}  // namespace usbeth::netlink
