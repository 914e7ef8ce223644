// Look-ups in iperf3's JSON, which may lack any member. Private to this folder.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "result/documents.hpp"

namespace usbeth::result {

// Null where there is no such member, so that look-ups chain.
inline const Json& member(const Json& object, std::string_view key) {
  static const Json none;
  const auto found = object.find(key);
  return found == object.end() ? none : *found;
}

inline std::span<const Json> elements(const Json& array) {
  return array.is_array() ? array.get_ref<const Json::array_t&>() : std::span<const Json>();
}

inline std::string string_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : "";
}

// iperf3 writes -1 for "unknown".
inline std::optional<double> figure(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  if (!value.is_number() || value < 0 || value > 1e18) return {};
  return value.get<double>();
}

// The -b of each stream, if this version records it. 0 stands for no limit.
inline std::optional<double> target_rate(const Json& test) {
  const Json& start = member(test, "start");
  const auto rate = figure(member(start, "test_start"), "target_bitrate");
  return rate ? rate : figure(start, "target_bitrate");
}

}  // namespace usbeth::result
