// What `nft --json` lists. Private to this folder.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "host/process.hpp"
#include "usbeth/error.hpp"

namespace usbeth::netlink {

// `what` is such as "ruleset". Each element has one key, such as "rule". Throws Error.
inline nlohmann::json list_nft_objects(const Strings& what) {
  host::Argv command{"nft", "--json", "list"};
  append(command, what);
  try {
    return nlohmann::json::parse(host::output_of(command)).at("nftables");
  } catch (const nlohmann::json::exception& error) {
    throw Error(fmt::format("nft's JSON cannot be read: {}", error.what()));
  }
}

}  // namespace usbeth::netlink
