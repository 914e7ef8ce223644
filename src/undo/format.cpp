// A file is a line with the format's name and a CRC-32 of the rest, and then its values in order:
// numbers in decimal, text in quotes, and a count before each list and optional value. JSON would
// not hold the bytes that devices and interface names may have.
//
// A journal also has a count before each struct, so that a member which is added later keeps its
// default. The old records have none, so they need a fixed count for any struct that grows.
#include "undo/format.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <iomanip>
#include <sstream>

#include "base/members.hpp"

namespace usbeth::undo {
namespace {

constexpr std::string_view journal_format = "usbeth-journal 2", old_format = "usbeth-record 1";

struct OldAdapterRecord {
  usb::Device device;
  std::optional<netlink::NetworkState> network;
  std::vector<FileValue> link_power;
  std::uint64_t network_namespace = 0;
  std::string profile;
};

struct OldTapRecord {
  netlink::NetworkState found;
  netlink::NetworkState given;
  std::int32_t mbit = 0;    // -1 is unknown
  std::uint8_t duplex = 0;  // 1 is full
};

USBETH_FIELDS(UsbId, vendor, product)
USBETH_FIELDS(UsbDeviceInfo, id, release, speed, port, product, serial, emulated)
USBETH_FIELDS(usb::Interface, number, driver)
USBETH_FIELDS(usb::Device, info, manufacturer, speed_mbit, bus, address, configuration, interfaces,
              network_interface, network_index, controller_driver)
USBETH_FIELDS(netlink::Attribute, type, data)
USBETH_FIELDS(netlink::Link, index, name, alias, up, carrier, promiscuous, modes, mtu, mac,
              txqueuelen, gso_max_size, has_xdp, master, parent, parent_namespace, kind,
              kind_settings, port_settings, alternative_names, group, ipv6_token, carrier_changes)
USBETH_FIELDS(netlink::LinkSpeed, mbit, full_duplex)
USBETH_FIELDS(netlink::Address, family, local, prefix_length, scope, flags, label_suffix, preferred,
              valid, attributes)
USBETH_FIELDS(netlink::NextHop, interface, onlink, extra_weight, attributes)
USBETH_FIELDS(netlink::Route, family, prefix_length, source_length, tos, protocol, scope, type,
              table, metric, wins_tie, expires, hops, attributes, nexthop_id)
USBETH_FIELDS(netlink::NexthopObject, id, family, protocol, hop)
USBETH_FIELDS(netlink::Neighbour, family, flags, attributes, state)
USBETH_FIELDS(netlink::Qdisc, handle, attributes)
USBETH_FIELDS(netlink::TcObject, type, handle, parent, info, attributes)
USBETH_FIELDS(netlink::Mirror, target, options)
USBETH_FIELDS(netlink::NftHook, kind, family, table, name, interfaces, listing)
USBETH_FIELDS(netlink::InterfaceState, link, parent, master, ipv4_settings, ipv6_settings,
              addresses, neighbours, qdisc, traffic_control, ipv4_neighbour_settings,
              ipv6_neighbour_settings, master_kind, master_mac, bridge_vlans, multicast_entries)
USBETH_FIELDS(netlink::NetworkState, base, stacked, routes, not_carried, taken_at, nexthops, hooks,
              mirrors, above)
USBETH_FIELDS(netlink::LinkModes, supported, advertised, negotiates, mbit, full_duplex,
              supports_2500, advertises_2500)
USBETH_FIELDS(netlink::DriverSetting, name, value)
USBETH_FIELDS(netlink::DriverTuning, features_on, features_off, settings, files)
USBETH_FIELDS(FileValue, path, value)
USBETH_FIELDS(Offload, interface, feature, value)
USBETH_FIELDS(LinkFlag, interface, flag, value)
USBETH_FIELDS(RootQdisc, interface, value)
USBETH_FIELDS(HasAddress, interface, address, value)
USBETH_FIELDS(ThreadCores, thread, value)
USBETH_FIELDS(Unmanaged, mac, value)
USBETH_FIELDS(Masquerade, source, destination, value)
USBETH_FIELDS(TakenAdapter, device, network, network_namespace, profile, tuning)
USBETH_FIELDS(AttachedTap, network, speed, modes)
USBETH_FIELDS(ConfiguredTap, index, network)
USBETH_FIELDS(TemporaryProfile, tap)
USBETH_FIELDS(ManualAddresses, network)
USBETH_FIELDS(ChildDriver, port, tap)
USBETH_FIELDS(TraceInstance, path)
USBETH_FIELDS(Entry, time, half_undone, change)
USBETH_FIELDS(OldAdapterRecord, device, network, link_power, network_namespace, profile)
USBETH_FIELDS(OldTapRecord, found, given, mbit, duplex)

// How many members the old records have of each struct that has grown since.
template <typename T>
constexpr std::size_t old_members = SIZE_MAX;
template <>
constexpr std::size_t old_members<netlink::Link> = 18;
template <>
constexpr std::size_t old_members<netlink::Route> = 13;
template <>
constexpr std::size_t old_members<netlink::Neighbour> = 3;
template <>
constexpr std::size_t old_members<netlink::InterfaceState> = 8;
template <>
constexpr std::size_t old_members<netlink::NetworkState> = 5;

// One walk over the values serves for both writing and reading.
struct Archive {
  std::stringstream stream;
  bool reading = false;
  bool counts_members = true;

  template <typename T>
  void pass(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      // Through the widest type, because a stream takes a byte for a character.
      auto number = static_cast<std::int64_t>(value);
      pass_word(number);
      value = static_cast<T>(number);
    } else {
      std::size_t left = 0;
      fields(value, [&](const char*, auto&) { ++left; });
      if (counts_members) {
        pass(left);
      } else {
        left = std::min(left, old_members<T>);
      }
      fields(value, [&](const char*, auto& member) {
        if (left == 0) return;
        --left;
        this->pass(member);
      });
      if (left != 0) stream.setstate(std::ios::failbit);  // a later release wrote it
    }
  }

  void pass(std::string& text) { pass_word(std::quoted(text)); }

  void pass(MacAddress& mac) {
    for (auto& byte : mac) pass(byte);
  }

  template <typename T>
  void pass(std::optional<T>& value) {
    bool present = value.has_value();
    pass(present);
    if (present) pass(value ? *value : value.emplace());
  }

  template <typename... Types>
  void pass(std::variant<Types...>& value) {
    std::size_t index = value.index();
    pass(index);
    if (index >= sizeof...(Types)) return stream.setstate(std::ios::failbit);
    if (reading) value = std::array{std::variant<Types...>(Types{})...}[index];
    std::visit([this](auto& each) { this->pass(each); }, value);
  }

  template <typename T>
  void pass(std::vector<T>& list) {
    std::size_t count = list.size();
    pass(count);
    for (std::size_t i = 0; i < count && stream; ++i) pass(reading ? list.emplace_back() : list[i]);
  }

  void pass(std::pair<std::string, std::string>& entry) {
    pass(entry.first);
    pass(entry.second);
  }

  void pass(std::map<std::string, std::string>& map) {
    std::vector<std::pair<std::string, std::string>> entries(map.begin(), map.end());
    pass(entries);
    map.insert(entries.begin(), entries.end());
  }

  template <typename Word>
  void pass_word(Word&& word) {
    if (reading) {
      stream >> std::forward<Word>(word);
    } else {
      stream << std::forward<Word>(word) << ' ';
    }
  }
};

std::string heading(std::string_view format, std::string_view body) {
  const auto* bytes = reinterpret_cast<const Bytef*>(body.data());
  return fmt::format("{} {:08x}\n", format, crc32_z(0, bytes, body.size()));
}

template <typename T>
std::optional<T> decode_as(std::string_view format, const std::string& text) {
  const std::string body = text.substr(text.find('\n') + 1);
  if (!text.starts_with(heading(format, body))) return std::nullopt;
  Archive archive{std::stringstream(body), true, format == journal_format};
  T value{};
  archive.pass(value);
  if (archive.stream.fail() || !(archive.stream >> std::ws).eof()) return std::nullopt;
  return value;
}

}  // namespace

std::string encode(std::vector<Entry> entries) {
  Archive archive;
  archive.pass(entries);
  return heading(journal_format, archive.stream.str()) + archive.stream.str();
}

std::optional<std::vector<Entry>> decode(const std::string& text) {
  return decode_as<std::vector<Entry>>(journal_format, text);
}

std::optional<std::vector<Change>> decode_old_adapter_record(const std::string& text) {
  const auto old = decode_as<OldAdapterRecord>(old_format, text);
  if (!old) return std::nullopt;
  std::vector<Change> changes{
      TakenAdapter{old->device, old->network, old->network_namespace, old->profile}};
  changes.insert(changes.end(), old->link_power.begin(), old->link_power.end());
  if (!old->profile.empty()) changes.emplace_back(TemporaryProfile{});
  return changes;
}

std::optional<std::vector<Change>> decode_old_tap_record(const std::string& text) {
  const auto old = decode_as<OldTapRecord>(old_format, text);
  if (!old) return std::nullopt;
  const netlink::LinkSpeed speed{static_cast<unsigned>(std::max(old->mbit, 0)), old->duplex == 1};
  return std::vector<Change>{AttachedTap{old->found, speed},
                             ConfiguredTap{old->found.base.link.index, old->given}};
}

}  // namespace usbeth::undo
