// What `ethtool` shows and sets. An interface that is missing, or whose driver does not tell,
// gives an empty answer.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace usbeth::netlink {

struct DriverInfo {
  std::string driver;
  std::string version;
  std::string firmware;
};

struct LinkSpeed {
  unsigned mbit = 0;
  bool full_duplex = false;
};

// What `ethtool -s` sets.
struct LinkModes {
  std::uint32_t supported = 0;  // ethtool's SUPPORTED_ bits
  std::uint32_t advertised = 0;
  bool negotiates = false;
  unsigned mbit = 0;  // 0 is unknown
  bool full_duplex = false;
  bool supports_2500 = false;  // its bit lies beyond those 32
  bool advertises_2500 = false;
  bool operator==(const LinkModes&) const = default;
};

// A driver's settings but its features, each as the words of the request that sets it.
using EthtoolWords = std::vector<std::uint32_t>;

struct Feature {
  bool active = false;
  bool requested = false;  // it may still be off, for want of another
  bool changeable = false;
};

// Three lines of `ethtool -k`.
struct ActiveOffloads {
  bool checksums = true;  // for sending
  bool tso = true;
  bool gro = true;
  bool operator==(const ActiveOffloads&) const = default;
};

struct PauseOffer {
  bool obeys = false;
  bool sends = false;
};

using Statistics = std::map<std::string, std::uint64_t>;

struct PauseFrames {
  std::optional<std::uint64_t> received;
  std::optional<std::uint64_t> sent;
};

std::optional<DriverInfo> driver_info(std::string_view interface);
std::optional<LinkSpeed> link_speed(std::string_view interface);
// `socket` is any in the interface's network namespace; by default, this one.
std::optional<LinkModes> link_modes(std::string_view interface, int socket = -1);
std::error_code set_link_modes(std::string_view interface, const LinkModes& modes, int socket);
// Whether the user has turned negotiation off, or has narrowed what it offers.
bool is_restricted(const LinkModes& modes);
std::optional<ActiveOffloads> active_offloads(std::string_view interface, int socket = -1);
// Nothing on a link that does not negotiate.
std::optional<PauseOffer> pause_offer(std::string_view interface);
bool offers_eee(std::string_view interface);

// Such as "pause" and "EEE", in the order in which to set them.
const std::vector<std::string>& driver_setting_names();
// Without what only tells the link's state. Empty if the driver lacks that setting.
EthtoolWords read_driver_setting(std::string_view interface, std::string_view name);
std::error_code write_driver_setting(std::string_view interface, EthtoolWords value);
// The setting "link modes", changed to offer or to force what `modes` does.
EthtoolWords with_link_modes(EthtoolWords setting, const LinkModes& modes);

// By the kernel's names, such as "tx-tcp-segmentation" and "rx-gro".
std::map<std::string, Feature> list_features(std::string_view interface);
// What ethtool's short names, such as "tso", stand for.
const std::map<std::string, std::vector<std::string>>& feature_groups();
// Success means that the wish was noted: read the feature back.
std::error_code request_feature(std::string_view interface, std::string_view name, bool on);

// Those of `ethtool -S`. A USB driver may ask its chip for them, which takes a few URBs.
Statistics driver_statistics(std::string_view interface);
// Each driver has its own names for them, and neither r8152 nor ax88179_178a counts any.
PauseFrames pause_frames_in(const Statistics& statistics);

}  // namespace usbeth::netlink
