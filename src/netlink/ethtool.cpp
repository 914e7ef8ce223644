#include "netlink/ethtool.hpp"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <ranges>
#include <vector>

#include "netlink/ethtool_call.hpp"
#include "usbeth/fd.hpp"

namespace usbeth::netlink {
namespace {

// Reads a setting with `get`, has `clean` clear its status, and makes it a request to `set` it.
template <typename Setting, typename Clean>
EthtoolWords as_request(std::string_view interface, std::uint32_t get, std::uint32_t set,
                        Clean clean) {
  Setting setting{.cmd = get};
  if (ethtool_call(interface, &setting)) return {};
  clean(setting);
  setting.cmd = set;
  EthtoolWords words(sizeof setting / sizeof(std::uint32_t));
  std::memcpy(words.data(), &setting, sizeof setting);
  return words;
}

template <typename Setting, std::uint32_t get, std::uint32_t set>
EthtoolWords read_whole(std::string_view interface) {
  return as_request<Setting>(interface, get, set, [](Setting&) {});
}

EthtoolWords read_pause_setting(std::string_view interface) {
  const auto offer = pause_offer(interface);
  return as_request<ethtool_pauseparam>(interface, ETHTOOL_GPAUSEPARAM, ETHTOOL_SPAUSEPARAM,
                                        [&](ethtool_pauseparam& pause) {
                                          if (!offer) return;
                                          pause.rx_pause = offer->obeys ? 1 : 0;
                                          pause.tx_pause = offer->sends ? 1 : 0;
                                        });
}

EthtoolWords read_eee_setting(std::string_view interface) {
  return as_request<ethtool_eee>(interface, ETHTOOL_GEEE, ETHTOOL_SEEE,
                                 [](ethtool_eee& eee) { eee.lp_advertised = eee.eee_active = 0; });
}

EthtoolWords read_copybreak_setting(std::string_view interface) {
  EthtoolWords words{ETHTOOL_GTUNABLE, ETHTOOL_RX_COPYBREAK, ETHTOOL_TUNABLE_U32, 4, 0};
  if (ethtool_call(interface, words.data())) return {};
  words[0] = ETHTOOL_STUNABLE;
  return words;
}

constexpr auto driver_settings =
    std::to_array<std::pair<const char*, EthtoolWords (*)(std::string_view)>>({
        {"link modes", read_link_setting},
        {"pause", read_pause_setting},
        {"EEE", read_eee_setting},
        {"coalescing", read_whole<ethtool_coalesce, ETHTOOL_GCOALESCE, ETHTOOL_SCOALESCE>},
        {"ring size", read_whole<ethtool_ringparam, ETHTOOL_GRINGPARAM, ETHTOOL_SRINGPARAM>},
        {"wake-on-LAN", read_whole<ethtool_wolinfo, ETHTOOL_GWOL, ETHTOOL_SWOL>},
        {"message level", read_whole<ethtool_value, ETHTOOL_GMSGLVL, ETHTOOL_SMSGLVL>},
        {"rx-copybreak", read_copybreak_setting},
    });

std::string bounded_text(const char* text, std::size_t size) {
  return {text, ::strnlen(text, size)};
}

// The kernel writes as many entries as the driver has at that moment, whatever was asked for.
constexpr std::size_t spare_entries = 1024;

std::vector<std::string> string_set(std::string_view interface, ethtool_stringset set) {
  struct {
    std::uint32_t command = ETHTOOL_GSSET_INFO, reserved = 0;
    std::uint64_t sets = 0;
    std::uint32_t count = 0;
  } info{.sets = std::uint64_t{1} << set};
  if (ethtool_call(interface, &info) || info.sets == 0) return {};

  EthtoolWords request{ETHTOOL_GSTRINGS, set, info.count};
  request.resize(3 + (info.count + spare_entries) * ETH_GSTRING_LEN / 4);
  if (ethtool_call(interface, request.data())) return {};
  std::vector<std::string> names;
  names.reserve(info.count);
  const auto* text = reinterpret_cast<const char*>(&request[3]);
  for (std::size_t i = 0; i < std::min(request[2], info.count); ++i) {
    names.push_back(bounded_text(text + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN));
  }
  return names;
}

EthtoolWords feature_request(std::uint32_t command, std::size_t features, std::size_t block_words) {
  const std::size_t blocks = (features + 31) / 32;
  EthtoolWords request{command, static_cast<std::uint32_t>(blocks)};
  request.resize(2 + blocks * block_words);
  return request;
}

}  // namespace

std::error_code ethtool_call(std::string_view interface, void* command, int socket) {
  ifreq request{};
  if (interface.size() >= IFNAMSIZ) return std::make_error_code(std::errc::no_such_device);
  interface.copy(request.ifr_name, interface.size());
  request.ifr_data = static_cast<char*>(command);
  const Fd own(socket < 0 ? ::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1);
  if (::ioctl(own ? own.get() : socket, SIOCETHTOOL, &request) >= 0) return {};
  return {errno, std::generic_category()};
}

std::optional<DriverInfo> driver_info(std::string_view interface) {
  ethtool_drvinfo info{.cmd = ETHTOOL_GDRVINFO};
  if (ethtool_call(interface, &info)) return std::nullopt;
  const auto text = [](const auto& field) { return bounded_text(field, sizeof field); };
  return DriverInfo{text(info.driver), text(info.version), text(info.fw_version)};
}

std::optional<LinkSpeed> link_speed(std::string_view interface) {
  const LinkModes modes = link_modes(interface).value_or(LinkModes{});
  if (modes.mbit == 0) return std::nullopt;
  return LinkSpeed{modes.mbit, modes.full_duplex};
}

std::optional<ActiveOffloads> active_offloads(std::string_view interface, int socket) {
  std::array<ethtool_value, 3> values{{{ETHTOOL_GTXCSUM}, {ETHTOOL_GTSO}, {ETHTOOL_GGRO}}};
  for (ethtool_value& each : values) {
    if (ethtool_call(interface, &each, socket)) return std::nullopt;
  }
  return ActiveOffloads{values[0].data != 0, values[1].data != 0, values[2].data != 0};
}

// r8152 reports what was agreed with the far end, so this is taken from the link modes.
std::optional<PauseOffer> pause_offer(std::string_view interface) {
  ethtool_pauseparam pause{.cmd = ETHTOOL_GPAUSEPARAM};
  if (ethtool_call(interface, &pause) || pause.autoneg == 0) return std::nullopt;
  const std::uint32_t offer = link_modes(interface).value_or(LinkModes{}).advertised;
  const bool obeys = (offer & ADVERTISED_Pause) != 0,
             asymmetric = (offer & ADVERTISED_Asym_Pause) != 0;
  return PauseOffer{obeys, obeys != asymmetric};
}

bool offers_eee(std::string_view interface) {
  ethtool_eee eee{.cmd = ETHTOOL_GEEE};
  return !ethtool_call(interface, &eee) && eee.advertised != 0;
}

const std::vector<std::string>& driver_setting_names() {
  static const auto names = [] {
    const auto keys = std::views::keys(driver_settings);
    return std::vector<std::string>(keys.begin(), keys.end());
  }();
  return names;
}

EthtoolWords read_driver_setting(std::string_view interface, std::string_view name) {
  for (const auto& [each, read] : driver_settings) {
    if (each == name) return read(interface);
  }
  return {};
}

std::error_code write_driver_setting(std::string_view interface, EthtoolWords value) {
  value.resize(std::max<std::size_t>(value.size(), 64));  // the kernel reads a whole struct
  return ethtool_call(interface, value.data());
}

std::map<std::string, Feature> list_features(std::string_view interface) {
  enum Word : std::size_t { available, requested, active, never_changed, block_words };
  const auto names = string_set(interface, ETH_SS_FEATURES);
  auto request = feature_request(ETHTOOL_GFEATURES, names.size(), block_words);
  if (ethtool_call(interface, request.data())) return {};
  std::map<std::string, Feature> features;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto bit = [&](Word word) {
      return (request[2 + i / 32 * block_words + word] >> i % 32 & 1) != 0;
    };
    if (names[i].empty()) continue;
    features[names[i]] = {bit(active), bit(requested), bit(available) && !bit(never_changed)};
  }
  return features;
}

const std::map<std::string, std::vector<std::string>>& feature_groups() {
  static const std::map<std::string, std::vector<std::string>> groups{
      {"tso", {"tx-tcp-segmentation", "tx-tcp6-segmentation"}},
      {"gso", {"tx-generic-segmentation"}},
      {"gro", {"rx-gro"}},
      {"sg", {"tx-scatter-gather"}},
      {"rx-checksumming", {"rx-checksum"}},
      {"tx-checksumming", {"tx-checksum-ipv4", "tx-checksum-ipv6", "tx-checksum-ip-generic"}},
  };
  return groups;
}

std::error_code request_feature(std::string_view interface, std::string_view name, bool on) {
  enum Word : std::size_t { valid, requested, block_words };
  const auto names = string_set(interface, ETH_SS_FEATURES);
  if (names.empty()) return std::make_error_code(std::errc::no_such_device);
  const auto i = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (i == names.size()) return std::make_error_code(std::errc::operation_not_supported);
  auto request = feature_request(ETHTOOL_SFEATURES, names.size(), block_words);
  request[2 + i / 32 * block_words + valid] = 1U << i % 32;
  request[2 + i / 32 * block_words + requested] = on ? 1U << i % 32 : 0;
  return ethtool_call(interface, request.data());
}

Statistics driver_statistics(std::string_view interface) {
  const auto names = string_set(interface, ETH_SS_STATS);
  if (names.empty()) return {};
  EthtoolWords request{ETHTOOL_GSTATS, static_cast<std::uint32_t>(names.size())};
  request.resize(2 + 2 * (names.size() + spare_entries));
  if (ethtool_call(interface, request.data()) || request[1] != names.size()) return {};
  Statistics statistics;
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::memcpy(&statistics[names[i]], &request[2 + 2 * i], sizeof(std::uint64_t));
  }
  return statistics;
}

PauseFrames pause_frames_in(const Statistics& statistics) {
  // Whole names, because a driver may also count pauses by priority, or their duration.
  const auto count = [&](const std::string& way) -> std::optional<std::uint64_t> {
    for (const std::string& name :
         {way + "_pause", way + "_pause_frames", way + "_flow_control_xoff", way + "_mac_pause",
          way + "_pause_ctrl_phy", "mmc_" + way + "_pause_frame", "mmc_" + way + "_pause_frames"}) {
      if (const auto found = statistics.find(name); found != statistics.end()) return found->second;
    }
    return std::nullopt;
  };
  return {count("rx"), count("tx")};
}

}  // namespace usbeth::netlink
