#include "report/known_words.hpp"

#include <arpa/inet.h>

#include <regex>

#include "host/fields.hpp"
#include "report/commands.hpp"
#include "report/drivers.hpp"
#include "report/wording.hpp"
#include "usb/discovery.hpp"
#include "usbeth/mac_address.hpp"

namespace usbeth::report {
namespace {

bool matches(const std::string& word, const char* pattern) {
  return word.size() <= 64 && std::regex_match(word, std::regex(pattern));
}

constexpr const char* setting_names =
    "irq-cpu|rps-cpus|qdisc|no-adopt|no-carry-back|legacy-mode|firmware|speed|duplex|eee|mac|"
    "(no-)?flow-control|cpu|rt-priority|busy-poll|batch-time|buffers|[rt]x-urbs|[rt]x-urb-size|"
    "rx-timer|tx-frames|no-tso|no-checksum-offload|no-io-uring|no-gro|no-ack-thinning";
constexpr const char* setting_values =
    "|[0-9][-,0-9]*|none|on|off|true|false|half|full|auto|mapped|staged|heap|"
    "fq_codel|cake|sfq|fq|codel|pfifo|bfifo";

}  // namespace

std::string known_interface(const std::string& name) {
  // The kernel's names, a router's, and udev's: enx020000000001, enp1s0u2.
  constexpr const char* usual = "(eth|usb|tap|lan|wan)[0-9]*|enx[0-9a-f]{12}|en([a-zP][0-9]+)+";
  return name.size() < 16 && matches(name, usual) ? name : "INTERFACE";
}

std::string known_port(const std::string& port) {
  return port.size() <= 64 && usb::is_port_path(port) ? port : "PORT";
}

std::string known_server(const std::string& address) {
  in6_addr parsed{};
  const auto parses_as = [&](int family) {
    return ::inet_pton(family, address.c_str(), &parsed) == 1;
  };
  const bool whole = address.find('\0') == address.npos;
  return whole && (parses_as(AF_INET) || parses_as(AF_INET6)) ? address : "HOST";
}

std::string known_address(const std::string& address) {
  const std::size_t equals = address.find('=');
  const std::string adapter = equals != address.npos ? address.substr(0, equals) : "";
  const std::string value = address.substr(equals + 1);
  std::string known = matches(value, "[.:0-9a-fA-F]+/[0-9]+") ? value : "IP/LEN";
  if (equals == address.npos) return known;
  return (known_port(adapter) == adapter ? adapter : known_interface(adapter)) + "=" + known;
}

std::string known_number(const std::string& number) {
  return matches(number, "[0-9]+") ? number : "N";
}

std::optional<result::Settings> known_settings(result::Settings settings) {
  settings.erase("no-window-clamp");  // release 0.1.0's name for what now always holds
  for (auto& [name, value] : settings) {
    if (!matches(name, setting_names)) return std::nullopt;
    if (name == "firmware") {
      if (value != "none") value = "FILE";
    } else if (name == "mac") {
      const auto mac = parse_mac(value);
      value = mac ? format_mac(*mac) : "ADDRESS";
    } else if (!matches(value, setting_values)) {
      return std::nullopt;
    }
  }
  return settings;
}

std::string known_setup(const std::string& name) {
  const auto words = host::words_of(name);
  if (words.empty()) return "another";
  const std::string driver(words.front());
  const auto known = known_settings(settings_in(Strings(words.begin() + 1, words.end())));
  if (!known || !effort_of(driver)) return "another";
  return joined({driver, joined(words_of(*known, ""), " ")}, " ");
}

}  // namespace usbeth::report
