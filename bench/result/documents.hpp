// The JSON objects in a text, and what they become. Private to this folder.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "result/iperf3.hpp"

namespace usbeth::result {

using Json = nlohmann::json;

struct Documents {
  std::vector<Json> objects;
  std::string damage;  // why reading stopped after them, if it did
};

// Finds the objects among other text, and repairs what iperf3 gets wrong in them.
Documents find_documents(std::string_view utf8);

// The tests in iperf3's objects: a log file holds many. None if the objects are not iperf3's.
std::vector<Iperf3Output> iperf3_tests(Documents documents);

// Throws Error if the object is damaged, or of a later format.
Result decode_result(const Json& object);

}  // namespace usbeth::result
