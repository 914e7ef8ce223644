// /etc/usbeth/NAME.conf, which holds a unit's options in the form of systemd's EnvironmentFile.
// Under systemd, usbeth only checks the file. Under other init systems it reads it by the same
// rules, which no library offers.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/strings.hpp"

namespace usbeth::service {

inline constexpr const char* options_variable = "USBETH_OPTIONS";

struct UnitFile {
  struct Line {
    std::size_t number = 0;
    std::string text;
  };
  std::map<std::string, std::string> variables;
  std::vector<Line> ignored;  // neither a comment nor an assignment
};

// Exactly as systemd reads these bytes.
UnitFile parse_unit_file(std::string_view bytes);
// As systemd splits $USBETH_OPTIONS into words. Nothing is expanded.
Strings split_unit_options(std::string_view options);

// Throws UsageError, with the cause, if the file has options that the unit would not get.
// `found_options`: whether its reader came away with a USBETH_OPTIONS.
void check_unit_file(const UnitFile& file, bool found_options);

}  // namespace usbeth::service
