#include "rig/far_end.hpp"

#include <fmt/core.h>

#include "host/fields.hpp"
#include "netlink/ethtool.hpp"
#include "rig/options.hpp"
#include "rig/text.hpp"
#include "usbeth/error.hpp"
#include "usbeth/log.hpp"

namespace usbeth::rig {

FarEnd::FarEnd(Words prefix) : prefix_(std::move(prefix)) {
  const auto broken = [&](std::string_view why) {
    return Error(
        fmt::format("the prefix `{}` does not work ({}); it must run a program without "
                    "asking for a password, also under sudo",
                    printable(join_quoted(prefix_)), why));
  };
  // A shell on the way takes the quotes off.
  std::string echoed;
  try {
    echoed = output_of(command({"echo", "'usbeth'"}));
  } catch (const Error& error) {
    throw broken(error.what());
  }
  if (echoed.find("usbeth") == std::string::npos) throw broken("echo printed nothing");
  through_shell_ = echoed.find("'usbeth'") == std::string::npos;
}

Words FarEnd::command(const Words& words) const {
  Words all = prefix_;
  for (const auto& word : words) all.push_back(through_shell_ ? quote(word) : word);
  return all;
}

std::string FarEnd::interface_toward(const std::string& address) const {
  return word_near(output_if_any(command({"ip", "route", "get", address})), "dev");
}

std::optional<result::Count> FarEnd::pause_frames_received(const std::string& interface) const {
  return read_pause_frames_received(output_if_any(command({"ethtool", "-S", interface})));
}

std::optional<result::Count> read_pause_frames_received(std::string_view statistics) {
  netlink::Statistics counters;
  for (const auto& line : split(statistics, '\n')) {
    const Words words = split(line, ':');
    if (words.size() != 2) continue;
    const auto count = host::number_in(host::trimmed(words[1]));
    if (count) counters[std::string(host::trimmed(words[0]))] = *count;
  }
  return netlink::pause_frames_in(counters).received;
}

}  // namespace usbeth::rig
