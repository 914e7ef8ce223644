// Netlink attributes as plain values, so that a setting can be kept and sent back unread.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "usbeth/bytes.hpp"

namespace usbeth::netlink {

struct Attribute {
  std::uint16_t type = 0;
  std::vector<std::uint8_t> data;
  bool operator==(const Attribute&) const = default;
};
using Attributes = std::vector<Attribute>;

Attributes decode(Bytes bytes);
std::vector<std::uint8_t> encode(const Attributes& attributes);

template <typename T>
  requires std::is_trivially_copyable_v<T>
Bytes bytes_of(const T& value) {
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

template <typename T>
Attribute attribute(std::uint16_t type, const T& value) {
  const Bytes bytes = bytes_of(value);
  return {type, {bytes.begin(), bytes.end()}};
}
Attribute text_attribute(std::uint16_t type, std::string_view text);
Attribute nested_attribute(std::uint16_t type, const Attributes& inner);

// These give an empty answer where the attribute is absent.
Bytes data_of(const Attributes& attributes, std::uint16_t type);
std::string text_of(const Attributes& attributes, std::uint16_t type);
Attributes nested_in(const Attributes& attributes, std::uint16_t type);
template <typename T>
std::optional<T> value_of(const Attributes& attributes, std::uint16_t type) {
  const Bytes data = data_of(attributes, type);
  if (data.size() < sizeof(T)) return std::nullopt;
  T value{};
  std::memcpy(&value, data.data(), sizeof value);
  return value;
}

// Sets NLA_F_NESTED on those of that type: decode() drops it, and newer parsers insist on it.
Attributes marked_nested(Attributes attributes, std::initializer_list<std::uint16_t> types);
Attributes only(const Attributes& attributes, std::initializer_list<std::uint16_t> types);
Attributes without(Attributes attributes, std::initializer_list<std::uint16_t> types);

// Calls `change` on the value that such an attribute starts with, if there is one.
template <typename T, typename Change>
void edit_value(Attributes& attributes, std::uint16_t type, Change change) {
  for (Attribute& each : attributes) {
    if (each.type != type || each.data.size() < sizeof(T)) continue;
    T value{};
    std::memcpy(&value, each.data.data(), sizeof value);
    change(value);
    std::memcpy(each.data.data(), &value, sizeof value);
  }
}

// The same for a nested list.
template <typename Change>
void edit_nested(Attributes& attributes, std::uint16_t type, Change change) {
  for (Attribute& each : attributes) {
    if (each.type != type) continue;
    Attributes inner = decode(each.data);
    change(inner);
    each.data = encode(inner);
  }
}

}  // namespace usbeth::netlink
