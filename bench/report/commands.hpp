// The commands that give a machine the set-up that was measured.
#pragma once

#include <optional>
#include <string>

#include "report/cells.hpp"
#include "report/wording.hpp"

namespace usbeth::report {

// Where commands are to be run.
struct Site {
  std::string interface;
  std::string usb_port;
  Strings consent_flags;
};

// To have a search's choice, now and at each boot. They repeat every word that they are given.
Strings lasting_commands(const result::Conclusion& choice, const Site& site);

// What usbeth was given, beyond its defaults.
Strings driver_options_of(const Sample& sample);
// Such as "cpu=1" and "no-gro", each after the prefix.
Strings words_of(const result::Settings& settings, std::string_view prefix);
// From words such as "--cpu=1" and "no-gro".
result::Settings settings_in(const Strings& words);

// The rest take from a result only its known words; see known_words.hpp. Commands are joined by &&,
// and there are none if a setting is unknown.

// Empty for the kernel's driver as it was found.
std::optional<std::string> commands_for(const Cell& cell);
// For a result whose search advises a change.
std::optional<std::string> commands_for(const result::Result& result);
std::string search_command(const Cell& cell);

}  // namespace usbeth::report
