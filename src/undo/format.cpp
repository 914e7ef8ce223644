// A file is a line with usbeth's version and a CRC-32 of the rest, and then the entries as JSON,
// each member under its name. Only the version that wrote a journal reads it, so its structs may
// change.
#include "undo/format.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/members.hpp"
#include "host/fields.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::undo {
namespace {

constexpr std::string_view journal_mark = "usbeth-journal";

// The name under which a variant saves this alternative.
template <typename T>
constexpr const char* kind_name = nullptr;
template <>
constexpr const char* kind_name<Setting> = "Setting";

#define USBETH_CHANGE(Type, ...)                 \
  template <>                                    \
  constexpr const char* kind_name<Type> = #Type; \
  USBETH_FIELDS(Type, __VA_ARGS__)

USBETH_FIELDS(UsbId, vendor, product)
USBETH_FIELDS(UsbDeviceInfo, id, release, speed, port, product, serial, emulated)
USBETH_FIELDS(usb::Interface, number, driver)
USBETH_FIELDS(usb::Device, info, manufacturer, speed_mbit, bus, address, configuration, interfaces,
              network_interface, network_index, controller_driver)
USBETH_FIELDS(netlink::Attribute, type, data)
USBETH_FIELDS(netlink::Link, index, name, alias, up, carrier, promiscuous, modes, mtu, mac,
              txqueuelen, gso_max_size, has_xdp, master, parent, parent_namespace, kind,
              kind_settings, port_settings, alternative_names, group, ipv6_token, carrier_changes)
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
USBETH_FIELDS(netlink::NftHook, is_chain, family, table, name, interfaces, place, settings, rules)
USBETH_FIELDS(netlink::InterfaceState, link, parent, master, ipv4_settings, ipv6_settings,
              addresses, neighbours, traffic_control, ipv4_neighbour_settings,
              ipv6_neighbour_settings, master_kind, master_mac, bridge_vlans, multicast_entries,
              static_groups)
USBETH_FIELDS(netlink::NetworkState, base, stacked, routes, not_carried, taken_at, nexthops, hooks,
              mirrors, above)
USBETH_FIELDS(netlink::LinkModes, supported, advertised, negotiates, mbit, full_duplex,
              supports_2500, advertises_2500)
USBETH_FIELDS(netlink::DriverSetting, name, value)
USBETH_FIELDS(netlink::DriverTuning, features_on, features_off, settings, files)
USBETH_FIELDS(netlink::Lease, keeper, interface, program, profile, client)
USBETH_FIELDS(netlink::SocketTie, kind, inode, interface, index, number, data, shared)
USBETH_FIELDS(netlink::ProgramTies, sockets, paused, out_of_reach)
USBETH_CHANGE(FileValue, path, value)
USBETH_CHANGE(Offload, interface, feature, value)
USBETH_CHANGE(LinkFlag, interface, flag, value)
USBETH_CHANGE(RootQdisc, interface, value)
USBETH_CHANGE(HasAddress, interface, address, value)
USBETH_CHANGE(ThreadCores, thread, value)
USBETH_CHANGE(Unmanaged, mac, value)
USBETH_CHANGE(Masquerade, source, destination, value)
USBETH_CHANGE(TakenAdapter, device, network, network_namespace, profile, tuning, leases)
USBETH_CHANGE(ParkedPrograms, interface, ties)
USBETH_CHANGE(TemporaryNetwork, tap)
USBETH_CHANGE(AttachedTap, network, modes)
USBETH_CHANGE(ConfiguredTap, index, network)
USBETH_CHANGE(TemporaryProfile, tap)
USBETH_CHANGE(ManualAddresses, network)
USBETH_CHANGE(LoweredLink, network, profile)
USBETH_CHANGE(ChildDriver, port, tap)
USBETH_CHANGE(TraceInstance, path)
USBETH_FIELDS(Entry, time, half_undone, change)

template <typename T, typename = void>
struct Serializer : nlohmann::adl_serializer<T> {};

using Document = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                      std::uint64_t, double, std::allocator, Serializer>;

template <typename T>
  requires requires(T value) { fields(value, [](const char*, auto&) {}); }
struct Serializer<T> {
  static void to_json(Document& json, const T& value) {
    fields(value, [&](const char* name, const auto& member) { json[name] = member; });
  }
  static void from_json(const Document& json, T& value) {
    fields(value, [&](const char* name, auto& member) { json.at(name).get_to(member); });
  }
};

// Devices and interfaces may have any bytes in their names, and JSON's strings cannot.
template <>
struct Serializer<std::string> {
  static void to_json(Document& json, const std::string& text) {
    const auto is_ascii = [](unsigned char c) { return c < 0x80; };
    if (std::ranges::all_of(text, is_ascii)) return nlohmann::to_json(json, text);
    nlohmann::to_json(json, std::vector<std::uint8_t>(text.begin(), text.end()));
  }
  static void from_json(const Document& json, std::string& text) {
    if (json.is_string()) return nlohmann::from_json(json, text);
    const auto bytes = json.get<std::vector<std::uint8_t>>();
    text.assign(bytes.begin(), bytes.end());
  }
};

template <typename T>
struct Serializer<std::optional<T>> {
  static void to_json(Document& json, const std::optional<T>& value) {
    if (value) json = *value;
  }
  static void from_json(const Document& json, std::optional<T>& value) {
    if (!json.is_null()) json.get_to(value.emplace());
  }
};

template <typename... Types>
struct Serializer<std::variant<Types...>> {
  static void to_json(Document& json, const std::variant<Types...>& value) {
    std::visit([&]<typename T>(const T& each) { json[kind_name<T>] = each; }, value);
  }
  static void from_json(const Document& json, std::variant<Types...>& value) {
    const auto read = [&]<typename T>(std::type_identity<T>) {
      static_assert(kind_name<T> != nullptr);
      if (json.contains(kind_name<T>)) json[kind_name<T>].get_to(value.template emplace<T>());
      return json.contains(kind_name<T>);
    };
    if (!(read(std::type_identity<Types>()) || ...)) throw Error("an unknown kind of change");
  }
};

}  // namespace

std::string with_heading(std::string_view body) {
  const auto* bytes = reinterpret_cast<const Bytef*>(body.data());
  return fmt::format("{} {} {:08x}\n{}", journal_mark, USBETH_VERSION,
                     crc32_z(0, bytes, body.size()), body);
}

std::string encode(const std::vector<Entry>& entries) {
  return with_heading(Document(entries).dump());
}

std::optional<std::vector<Entry>> decode(std::string_view text) {
  const std::string_view body = text.substr(text.find('\n') + 1);
  if (text != with_heading(body)) return std::nullopt;
  try {
    return Document::parse(body).get<std::vector<Entry>>();
  } catch (const std::exception& error) {
    log::debug(error.what());
    return std::nullopt;
  }
}

std::string other_version_of(std::string_view text) {
  const auto words = host::words_of(text.substr(0, text.find('\n')));
  if (words.size() != 3 || words[0] != journal_mark || words[1] == USBETH_VERSION) return "";
  // The first release had a number for the format in that place.
  return words[1] == "2" ? "0.1.0" : printable(words[1].substr(0, 20));
}

}  // namespace usbeth::undo
