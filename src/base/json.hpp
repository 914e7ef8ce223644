// For the folders that print JSON, in which what is not known is null.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace usbeth {

using Json = nlohmann::ordered_json;

// With a line end. Bytes that are not UTF-8, as a device's name may have, are replaced.
inline std::string json_text(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace usbeth
