// For the folders that print JSON, in which what is not known is null.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace usbeth {

using Json = nlohmann::ordered_json;

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace usbeth
